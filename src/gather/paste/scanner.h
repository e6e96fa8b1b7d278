// Finds the catalog's messages in text of any size, in one pass and in bounded memory.
#pragma once

#include <memory>

#include "catalog/messages.h"
#include "gather/paste/lines.h"
#include "model/source.h"

namespace gpuwhy {

/// One place where a message's pattern matched.
struct Sighting {
  const Message* message = nullptr;
  uint64_t begin = 0;  ///< offsets into all the lines' text
  uint64_t end = 0;
  size_t line = 0;
  std::string quote;
  Strings groups;

  /// `text` with $1 and the like filled in.
  std::string fill(std::string_view text) const;
  /// Its line, with the start of what it says.
  Source source() const;
};

struct Scan {
  std::vector<Sighting> sightings;  ///< in the order of the text
  std::string torch_configs;        ///< the lines that read_torch_configs needs
};

class Scanner {
 public:
  Scanner();
  ~Scanner();
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;

  void add(Line line);
  Scan finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuwhy
