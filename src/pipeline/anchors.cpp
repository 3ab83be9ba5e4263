#include "pipeline/anchors.h"

#include <algorithm>
#include <span>
#include <unordered_map>

namespace harken::pipeline {
namespace {

// Of a phrase that is said more often, only so many places are tried: those around the point that
// is as far through the recording as the phrase is through the script.
constexpr size_t most_places = 24;

template <typename Take>
void for_each_phrase(const Letters& text, Take take) {
  for (int at = 0; at + anchor_letters <= text.size(); ++at) {
    if (text.before[at] != Boundary::none)
      take(std::u32string_view(text.codes).substr(at, anchor_letters), at);
  }
}

std::span<const int> places_around(std::span<const int> places, int expected) {
  if (places.size() <= most_places) return places;
  const size_t middle = std::ranges::lower_bound(places, expected) - places.begin();
  const size_t first = middle - std::min(middle, most_places / 2);
  return places.subspan(std::min(first, places.size() - most_places), most_places);
}

}  // namespace

// The longest increasing subsequence, by patience sorting.
std::vector<Anchor> find_anchors(const Letters& written, const Letters& heard) {
  std::unordered_map<std::u32string_view, std::vector<int>> index;
  for_each_phrase(heard, [&](std::u32string_view phrase, int at) { index[phrase].push_back(at); });

  struct Link {
    Anchor anchor;
    int before = -1;
  };
  std::vector<Link> links;
  std::vector<int> last_link;   // Of the chain of each length that ends earliest,
  std::vector<int> last_place;  // and where that is in the recording.
  for_each_phrase(written, [&](std::u32string_view phrase, int at) {
    const auto found = index.find(phrase);
    if (found == index.end()) return;
    const auto expected = static_cast<int>(int64_t{at} * heard.size() / written.size());
    const std::span<const int> places = places_around(found->second, expected);
    // Latest first, so that no chain has the same phrase twice.
    for (auto place = places.rbegin(); place != places.rend(); ++place) {
      const size_t length = std::ranges::lower_bound(last_place, *place) - last_place.begin();
      if (length == last_place.size()) {
        last_place.emplace_back();
        last_link.emplace_back();
      } else if (last_place[length] == *place) {
        continue;
      }
      last_place[length] = *place;
      last_link[length] = static_cast<int>(links.size());
      links.push_back({{at, *place}, length > 0 ? last_link[length - 1] : -1});
    }
  });

  std::vector<Anchor> chain;
  for (int link = last_link.empty() ? -1 : last_link.back(); link >= 0; link = links[link].before) {
    chain.push_back(links[link].anchor);
  }
  std::ranges::reverse(chain);
  return chain;
}

}  // namespace harken::pipeline
