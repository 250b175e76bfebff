#include "triage/logs/decompression.h"

#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <new>

#include "base/error.h"
#include "base/file.h"

namespace tvtriage {
namespace {

constexpr std::uint64_t kAlwaysAllowed = 128 * kMiB;
constexpr std::uint64_t kMaxRatio = 300;
constexpr std::size_t kInputSize = 64 * kKiB;
constexpr std::uint64_t kMaxXzMemory = 128 * kMiB;  // as zstd's default limit
constexpr const char* kWorkaround = "if you trust it, decompress it into `tvtriage triage -`";

class Decompressor : public ByteSource {
 public:
  Decompressor(Source source, bool& damaged) : source_(std::move(source)), damaged_(damaged) {}
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;

 protected:
  struct Progress {
    std::size_t consumed = 0;
    std::size_t produced = 0;
    bool at_boundary = false;  // the stream may end here
    bool failed = false;
  };

  // zlib, liblzma and libbz2 give the fields of their streams the same names.
  template <typename Stream>
  static void set_buffers(Stream& stream, std::string_view input, char* output, std::size_t size) {
    stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(input.data()));
    stream.avail_in = input.size();
    stream.next_out = reinterpret_cast<decltype(stream.next_out)>(output);
    stream.avail_out = size;
  }

 private:
  virtual Progress step(std::string_view input, char* output, std::size_t size) = 0;

  std::size_t produce(char* buffer, std::size_t size) override {
    while (!ended_) {
      if (input_.empty()) input_ = source_->peek(kInputSize);
      if (input_.empty() && at_boundary_) break;
      const Progress progress = step(input_, buffer, size);
      input_.remove_prefix(progress.consumed);
      source_->discard(progress.consumed);
      at_boundary_ = progress.at_boundary;
      ended_ = progress.failed || (!at_boundary_ && progress.consumed + progress.produced == 0);
      damaged_ = damaged_ || ended_;
      check_ratio(progress);
      if (progress.produced > 0) return progress.produced;
    }
    return 0;
  }

  void check_ratio(const Progress& progress) {
    consumed_ += progress.consumed;
    produced_ += progress.produced;
    if (produced_ > kAlwaysAllowed && produced_ / kMaxRatio > consumed_) {
      throw Error("past {} MiB it expands more than {} times, which is the limit; {}",
                  kAlwaysAllowed / kMiB, kMaxRatio, kWorkaround);
    }
  }

  Source source_;
  bool& damaged_;
  std::string_view input_;
  std::uint64_t consumed_ = 0;
  std::uint64_t produced_ = 0;
  bool at_boundary_ = false;
  bool ended_ = false;
};

class Gunzip : public Decompressor {
 public:
  Gunzip(Source source, bool& damaged) : Decompressor(std::move(source), damaged) {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() override { inflateEnd(&stream_); }

 private:
  Progress step(std::string_view input, char* output, std::size_t size) override {
    set_buffers(stream_, input, output, size);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    const Progress progress{input.size() - stream_.avail_in, size - stream_.avail_out,
                            status == Z_STREAM_END, status != Z_OK && status != Z_STREAM_END};
    if (progress.at_boundary) inflateReset(&stream_);  // `cat a.gz b.gz` is one file
    return progress;
  }

  z_stream stream_{};
};

class Bunzip2 : public Decompressor {
 public:
  using Decompressor::Decompressor;
  ~Bunzip2() override { BZ2_bzDecompressEnd(&stream_); }

 private:
  Progress step(std::string_view input, char* output, std::size_t size) override {
    if (!stream_.state && BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
    set_buffers(stream_, input, output, size);
    const int status = BZ2_bzDecompress(&stream_);
    if (status == BZ_STREAM_END) BZ2_bzDecompressEnd(&stream_);  // another stream may follow
    return {input.size() - stream_.avail_in, size - stream_.avail_out, status == BZ_STREAM_END,
            status < 0};
  }

  bz_stream stream_{};
};

class Unxz : public Decompressor {
 public:
  Unxz(Source source, bool& damaged) : Decompressor(std::move(source), damaged) {
    if (lzma_stream_decoder(&stream_, kMaxXzMemory, LZMA_CONCATENATED) != LZMA_OK) {
      throw std::bad_alloc();
    }
  }
  ~Unxz() override { lzma_end(&stream_); }

 private:
  Progress step(std::string_view input, char* output, std::size_t size) override {
    set_buffers(stream_, input, output, size);
    const lzma_ret status = lzma_code(&stream_, input.empty() ? LZMA_FINISH : LZMA_RUN);
    if (status == LZMA_MEMLIMIT_ERROR) {
      throw Error("its xz window is over the limit of {} MiB; {}", kMaxXzMemory / kMiB,
                  kWorkaround);
    }
    return {input.size() - stream_.avail_in, size - stream_.avail_out, status == LZMA_STREAM_END,
            status != LZMA_OK && status != LZMA_STREAM_END};
  }

  lzma_stream stream_{};
};

class Unzstd : public Decompressor {
 public:
  Unzstd(Source source, bool& damaged)
      : Decompressor(std::move(source), damaged), stream_(ZSTD_createDStream()) {
    if (stream_ == nullptr) throw std::bad_alloc();
  }
  ~Unzstd() override { ZSTD_freeDStream(stream_); }

 private:
  Progress step(std::string_view input, char* output, std::size_t size) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output, size, 0};
    const std::size_t status = ZSTD_decompressStream(stream_, &to, &from);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
      throw Error("its zstd window is over the limit of 128 MiB; {}", kWorkaround);
    }
    return {from.pos, to.pos, status == 0, ZSTD_isError(status) != 0};
  }

  ZSTD_DStream* stream_;
};

enum class Compression { kNone, kGzip, kZstd, kXz, kBzip2 };

Compression compression_of(ByteSource& source) {
  const std::string_view magic = source.peek(6);
  if (magic.starts_with("\x1F\x8B")) return Compression::kGzip;
  // The second is a skippable frame, which pzstd writes first.
  if (magic.starts_with("\x28\xB5\x2F\xFD") || magic.starts_with("\x50\x2A\x4D\x18"))
    return Compression::kZstd;
  if (magic.starts_with("\3757zXZ")) return Compression::kXz;
  return magic.starts_with("BZh") && magic.ends_with("1A") ? Compression::kBzip2
                                                           : Compression::kNone;
}

}  // namespace

bool is_compressed(ByteSource& source) { return compression_of(source) != Compression::kNone; }

Source decompressed(Source source, bool& damaged) {
  switch (compression_of(*source)) {
    case Compression::kGzip:
      return std::make_unique<Gunzip>(std::move(source), damaged);
    case Compression::kZstd:
      return std::make_unique<Unzstd>(std::move(source), damaged);
    case Compression::kXz:
      return std::make_unique<Unxz>(std::move(source), damaged);
    case Compression::kBzip2:
      return std::make_unique<Bunzip2>(std::move(source), damaged);
    default:
      return source;
  }
}

}  // namespace tvtriage
