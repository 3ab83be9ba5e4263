# shellcheck shell=bash
# The build needs only OpenCL's headers. A GPU's driver brings the loader with it.

opencl_packages() {
  want opencl-c-headers
  want_for_tests ocl-icd-libopencl1 pocl-opencl-icd oclgrind
}
