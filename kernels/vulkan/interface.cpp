// A SPIR-V module gives names first, then decorations, then types before their uses, so one pass
// finds everything. The numbers are those of the SPIR-V specification, section 3.
#include "vulkan/interface.h"

namespace harken::kernels::vulkan {
namespace {

enum Opcode {
  op_name = 5,
  op_member_name = 6,
  op_type_float = 22,
  op_type_vector = 23,
  op_type_array = 28,
  op_type_struct = 30,
  op_type_pointer = 32,
  op_constant = 43,
  op_variable = 59,
  op_decorate = 71,
  op_member_decorate = 72,
};
enum Decoration { spec_id = 1, binding = 33, offset = 35 };
constexpr uint32_t push_constant_class = 9;

// What the module has said about one id.
struct Known {
  std::string name;
  std::map<uint32_t, std::pair<std::string, Slot>> members;
  uint32_t words = 1;  // Of a type.
  uint32_t value = 0;  // Of a constant; of a pointer, the type that it points to.
  bool is_float = false;
  int binding = -1;
};

void add_variable(Interface& all, const Known& variable, Known& block, uint32_t storage_class) {
  if (storage_class == push_constant_class) {
    for (const auto& [number, member] : block.members) all.insert(member);
  } else if (variable.binding >= 0) {
    std::string name = block.members[0].first;
    if (name.ends_with("_pairs") || name.ends_with("_blocks")) return;
    if (name.ends_with("_words")) name.resize(name.rfind('_'));
    all[name] = {Slot::Kind::binding, static_cast<uint32_t>(variable.binding)};
  }
}

}  // namespace

Interface interface_of(std::span<const uint32_t> code) {
  constexpr size_t header_words = 5;
  std::map<uint32_t, Known> ids;
  Interface all;
  for (size_t at = header_words; at < code.size(); at += code[at] >> 16) {
    const std::span<const uint32_t> in = code.subspan(at + 1, (code[at] >> 16) - 1);
    const auto text = [&](size_t first) { return reinterpret_cast<const char*>(&in[first]); };
    const uint32_t opcode = code[at] & 0xffffU;
    // A constant that merely equals another adds a second name to it.
    if (opcode == op_name && ids[in[0]].name.empty()) ids[in[0]].name = text(1);
    if (opcode == op_member_name) ids[in[0]].members[in[1]].first = text(2);
    if (opcode == op_decorate && in[1] == spec_id)
      all[ids[in[0]].name] = {Slot::Kind::constant, in[2]};
    if (opcode == op_decorate && in[1] == binding) ids[in[0]].binding = static_cast<int>(in[2]);
    if (opcode == op_member_decorate && in[2] == offset)
      ids[in[0]].members[in[1]].second = {Slot::Kind::parameter, in[3] / 4};
    if (opcode == op_type_float) ids[in[0]].is_float = true;
    if (opcode == op_type_vector) ids[in[0]].words = in[2];
    if (opcode == op_type_array) ids[in[0]].words = ids[in[1]].words * ids[in[2]].value;
    if (opcode == op_type_pointer) ids[in[0]].value = in[2];
    if (opcode == op_constant) ids[in[1]].value = in[2];
    if (opcode == op_variable) add_variable(all, ids[in[1]], ids[ids[in[0]].value], in[2]);
    if (opcode != op_type_struct) continue;
    Known& whole = ids[in[0]];
    whole.words = 0;
    for (uint32_t i = 1; i < in.size(); ++i) {
      Slot& member = whole.members[i - 1].second;
      member.is_float = ids[in[i]].is_float;
      member.words = ids[in[i]].words;
      whole.words += member.words;
    }
  }
  all.erase("");  // The size of a work-group has no name.
  return all;
}

}  // namespace harken::kernels::vulkan
