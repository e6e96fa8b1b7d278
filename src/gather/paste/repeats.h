// Tells the lines with which a long log only repeats itself.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace gpuwhy {

class Repeats {
 public:
  /// Whether lines that are the same but for their numbers have filled 256 KiB, and each of this
  /// one's numbers is nothing new: it has stood in that place, or the place is a counter's, as
  /// 256 others have stood there. So "exit code 139" is read after any number of "exit code 0".
  bool is_familiar(std::string_view line);

 private:
  struct Form {
    size_t bytes = 0;
    std::vector<uint16_t> variety;  // how many numbers have stood in each place
  };

  std::unordered_map<uint64_t, Form> forms_;
  std::unordered_set<uint64_t> seen_;  // of each form, place and number
  std::string words_;
  std::vector<uint64_t> numbers_;
};

}  // namespace gpuwhy
