#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace tvtriage {

// A stream of bytes, whose start can be looked at before it is read.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Returns 0 only at the end.
  std::size_t read(char* buffer, std::size_t size);
  // The next `size` bytes, or all that are left. Valid until the next call.
  std::string_view peek(std::size_t size);
  // Skips bytes that `peek` has returned.
  void discard(std::size_t peeked) { taken_ += peeked; }

 private:
  virtual std::size_t produce(char* buffer, std::size_t size) = 0;

  std::string ahead_;
  std::size_t taken_ = 0;
};

using Source = std::unique_ptr<ByteSource>;

// Calls `on_read` with the number of bytes after each read, so that progress can be shown.
Source source_of_descriptor(int fd, std::function<void(std::size_t)> on_read);
Source source_of_memory(std::string_view bytes);

}  // namespace tvtriage
