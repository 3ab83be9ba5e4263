// The operands of out = softmax(q k^T / 8) v, shared by the tiled attention kernels.
// All four are aligned [clips, T, heads * 64].
layout(constant_id = 13) const uint ROWS = 4;  // Queries of a team or a subgroup.

INPUT(q, 0)
INPUT(k, 1)
INPUT(v, 2)
OUTPUT(result, 3)

layout(push_constant) uniform Parameters {
  uint first_group;
  uint heads, query_count, key_count;
  View q_view, k_view, v_view, result_view;
};

const float SCORE_SCALE = 0.18033688;  // log2(e) / 8, because the kernels use exp2.

uint clip, head, first_query;

// Neighbouring work-groups share a head, and so its keys and values.
void enter_tile(uint queries) {
  const uint tiles = divide_up(query_count, queries);
  first_query = GROUP % tiles * queries;
  head = GROUP / tiles % heads;
  clip = GROUP / tiles / heads;
}

uint place(View view, uint row, uint column) {
  return view.offset + clip * view.strides[1] + row * view.strides[2] + head * 64 + column;
}

// Rows past the end repeat the last one.
Raw fetch_query(uint row, uint octet) {
  return fetch_q(place(q_view, min(first_query + row, query_count - 1), octet * 8), 1, 8);
}
Raw fetch_key(uint row, uint octet) {
  return fetch_k(place(k_view, min(row, key_count - 1), octet * 8), 1, 8);
}
Raw fetch_value(uint row, uint octet) {
  return fetch_v(place(v_view, min(row, key_count - 1), octet * 8), 1, 8);
}

void store_quad(uint row, uint column, vec4 quad) {
  if (first_query + row < query_count)
    write4_result(place(result_view, first_query + row, column), 1, 4, quad);
}
