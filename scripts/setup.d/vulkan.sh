# shellcheck shell=bash disable=SC2154
# The Vulkan back end. Distributions' glslc and headers build its base tier; matrix units need newer
# ones. Its tests run on lavapipe, a Vulkan driver for the CPU, under the validation layers.

vulkan_packages() {
  want glslc libvulkan-dev libvulkan1
  want_for_tests glslang-tools mesa-vulkan-drivers vulkan-validationlayers
}

vulkan_prepare() {
  # Ubuntu 22.04 has no glslc.
  if have apt-get && ! have glslc; then install_with_apt glslang-tools; fi
  # Where this fails, CMake says what the build lacks.
  conda_install vulkan shaderc=2025.5 libvulkan-headers=1.4.341 || true
  if [ "$testing" = 1 ]; then
    conda_install vulkan-test mesa-lavapipe=26.2.3 vulkan-validation-layers=1.4.341 ||
      say "no recent lavapipe without micromamba or conda, so Vulkan's matrix units go untested"
  fi
}
