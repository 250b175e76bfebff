#include "triage/logs/byte_source.h"

#include "base/file.h"

namespace tvtriage {
namespace {

class DescriptorSource : public ByteSource {
 public:
  DescriptorSource(int fd, std::function<void(std::size_t)> on_read)
      : fd_(fd), on_read_(std::move(on_read)) {}

 private:
  std::size_t produce(char* buffer, std::size_t size) override {
    if (ended_) return 0;  // a terminal would wait for another Ctrl-D
    const std::size_t count = read_fully(fd_, buffer, size);
    ended_ = count < size;
    if (on_read_) on_read_(count);
    return count;
  }

  int fd_;
  std::function<void(std::size_t)> on_read_;
  bool ended_ = false;
};

class MemorySource : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes) : rest_(bytes) {}

 private:
  std::size_t produce(char* buffer, std::size_t size) override {
    const std::size_t count = rest_.copy(buffer, size);
    rest_.remove_prefix(count);
    return count;
  }

  std::string_view rest_;
};

}  // namespace

std::size_t ByteSource::read(char* buffer, std::size_t size) {
  if (taken_ == ahead_.size()) return produce(buffer, size);
  const std::size_t count = ahead_.copy(buffer, size, taken_);
  taken_ += count;
  return count;
}

std::string_view ByteSource::peek(std::size_t size) {
  if (ahead_.size() - taken_ < size) {
    ahead_.erase(0, std::exchange(taken_, 0));
    std::size_t have = ahead_.size();
    ahead_.resize(size);
    while (have < size) {
      const std::size_t count = produce(&ahead_[have], size - have);
      if (count == 0) break;
      have += count;
    }
    ahead_.resize(have);
  }
  return std::string_view(ahead_).substr(taken_, size);
}

Source source_of_descriptor(int fd, std::function<void(std::size_t)> on_read) {
  return std::make_unique<DescriptorSource>(fd, std::move(on_read));
}

Source source_of_memory(std::string_view bytes) { return std::make_unique<MemorySource>(bytes); }

}  // namespace tvtriage
