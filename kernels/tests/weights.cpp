#include "tests/weights.h"

#include "core/quantise.h"
#include "core/random_data.h"

namespace harken::kernels::testing {

std::string Encoding::name() const {
  return name_of(format) + (group != 0 ? "_g" + std::to_string(group) : "") +
         (offsets ? "_offsets" : "");
}

std::vector<Encoding> usual_encodings() {
  return {{WeightFormat::f32},
          {WeightFormat::f16},
          {WeightFormat::int8},
          {WeightFormat::int4, 32, true}};
}

std::vector<Encoding> all_encodings() {
  std::vector<Encoding> all = usual_encodings();
  all.insert(all.end(), {{WeightFormat::int8, 0, true},
                         {WeightFormat::int8, 32},
                         {WeightFormat::int8, 64, true},
                         {WeightFormat::int8, 128},
                         {WeightFormat::int4},
                         {WeightFormat::int4, 0, true},
                         {WeightFormat::int4, 64},
                         {WeightFormat::int4, 128, true}});
  return all;
}

HostMatrix random_matrix(const MatrixSpec& spec) {
  // Neighbouring cases share their largest matrices.
  static MatrixSpec last_spec{.rows = -1};
  static HostMatrix last;
  if (!(spec == last_spec)) {
    const Encoding& encoding = spec.encoding;
    last = kernels::random_matrix(
        {encoding.format, spec.rows, spec.columns, encoding.group, encoding.offsets}, spec.gain,
        spec.seed);
  }
  last_spec = spec;
  return last;
}

}  // namespace harken::kernels::testing
