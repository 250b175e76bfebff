#include "triage/logs/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.h"
#include "base/file.h"

namespace tvtriage {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kSampleSize = 8 * kKiB;
constexpr std::uint64_t kMaxLeadingZeros = 256 * kMiB;

struct Encoding {
  const char* name;
  std::string_view mark;
  std::size_t unit;
};

constexpr std::array<Encoding, 4> kEncodings = {{{"UTF-16LE", "\xFF\xFE", 2},
                                                 {"UTF-16BE", "\xFE\xFF", 2},
                                                 {"UTF-32LE", "\xFF\xFE\0\0"sv, 4},
                                                 {"UTF-32BE", "\0\0\xFE\xFF"sv, 4}}};

class Converter : public ByteSource {
 public:
  Converter(Source source, const Encoding& encoding)
      : source_(std::move(source)),
        unit_(encoding.unit),
        iconv_(iconv_open("UTF-8", encoding.name)) {
    if (reinterpret_cast<std::intptr_t>(iconv_) == -1) {
      throw Error("this system cannot convert {}", encoding.name);
    }
  }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() override { iconv_close(iconv_); }

 private:
  std::size_t produce(char* buffer, std::size_t size) override {
    while (ready_.empty()) {
      const std::string_view input = source_->peek(kSampleSize);
      if (input.size() < unit_) return 0;
      convert(input);
    }
    const std::size_t count = ready_.copy(buffer, size);
    ready_.remove_prefix(count);
    return count;
  }

  void convert(std::string_view input) {
    char* from = const_cast<char*>(input.data());
    std::size_t left = input.size();
    char* to = converted_.data();
    std::size_t room = converted_.size();
    while (left >= unit_ && iconv(iconv_, &from, &left, &to, &room) == static_cast<size_t>(-1)) {
      // Half a pair waits for its other half, unless that is all there is.
      if (errno != EILSEQ && left < input.size()) break;
      from += unit_;
      left -= unit_;
    }
    source_->discard(input.size() - left);
    ready_ = {converted_.data(), to};
  }

  Source source_;
  std::size_t unit_;
  iconv_t iconv_;
  std::array<char, 2 * kSampleSize> converted_{};
  std::string_view ready_;
};

const Encoding* wide_encoding_of(std::string_view sample) {
  for (auto encoding = kEncodings.rbegin(); encoding != kEncodings.rend(); ++encoding) {
    if (sample.starts_with(encoding->mark)) return &*encoding;
  }
  // Without a mark, mostly ASCII text has a zero in every other byte.
  std::array<std::size_t, 2> zeros{};
  for (std::size_t i = 0; i < sample.size(); ++i) zeros[i % 2] += sample[i] == '\0' ? 1 : 0;
  for (const std::size_t high_byte : {0, 1}) {
    if (zeros[high_byte] > sample.size() / 3 && zeros[1 - high_byte] <= sample.size() / 50) {
      return &kEncodings[1 - high_byte];
    }
  }
  return nullptr;
}

// A log that was truncated while open starts with a hole.
void skip_hole(ByteSource& source) {
  for (std::uint64_t skipped = 0;; skipped += kSampleSize) {
    const std::string_view sample = source.peek(kSampleSize);
    const std::size_t zeros = std::min(sample.find_first_not_of('\0'), sample.size());
    if (skipped > kMaxLeadingZeros || (sample.empty() && skipped > 0)) {
      throw Error(
          "not a tvtriage bundle or a log: only zero bytes, up to its end or the limit of "
          "{} MiB",
          kMaxLeadingZeros / kMiB);
    }
    source.discard(zeros);
    if (zeros < sample.size() || sample.empty()) return;
  }
}

// Counts runs, since a crash can leave a block of zeros in a log.
bool is_binary(std::string_view sample) {
  std::size_t runs = 0;
  char previous = ' ';
  for (const char byte : sample) {
    const bool is_control = static_cast<unsigned char>(byte) < ' ' &&
                            "\a\b\t\n\v\f\r\x1b"sv.find(byte) == std::string_view::npos;
    runs += is_control && byte != previous ? 1 : 0;
    previous = byte;
  }
  return runs > sample.size() / 25 || sample.starts_with("\x89PNG") ||
         sample.starts_with("\177ELF") || sample.starts_with("%PDF-");
}

}  // namespace

Source as_utf8(Source source) {
  if (const Encoding* encoding = wide_encoding_of(source->peek(kSampleSize))) {
    source = std::make_unique<Converter>(std::move(source), *encoding);
  }
  if (source->peek(3) == "\uFEFF") source->discard(3);
  skip_hole(*source);
  if (is_binary(source->peek(kSampleSize))) {
    throw Error("not a tvtriage bundle or a log: binary data (over the limit of 4% control bytes)");
  }
  return source;
}

}  // namespace tvtriage
