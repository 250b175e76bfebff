#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/error.h"
#include "replay/buffers.h"

// The values of TVM's RPC protocol, little-endian, as minrpc/rpc_reference.h lays them out.
namespace tvtriage::rpc {

enum class Dialect {
  kTagsFirst,    // TVM 0.8 to 0.20: all type tags, then all values
  kInterleaved,  // 0.21 on: each value after its tag, and other numbers for the tags
};

class ProtocolError : public Error {
 public:
  using Error::Error;
};

struct Device {
  static constexpr std::int32_t kCpu = 1;

  std::int32_t type = kCpu;
  std::int32_t id = 0;
};

struct Tensor {
  std::uint64_t data = 0;
  Device device;
  DataType dtype;
  std::vector<std::int64_t> shape;
};

struct Handle {
  std::uint64_t address = 0;
};
struct Module {
  std::uint64_t address = 0;
};
struct Bytes {
  std::string data;
};

using Value = std::variant<std::monostate, bool, std::int64_t, double, Handle, Module, Device,
                           Tensor, std::string, Bytes>;
using Values = std::vector<Value>;

class Writer {
 public:
  explicit Writer(Dialect dialect = Dialect::kInterleaved) : dialect_(dialect) {}

  template <typename Integer>
  Writer& integer(Integer value) {
    const auto bits = static_cast<std::make_unsigned_t<Integer>>(value);
    for (std::size_t i = 0; i < sizeof bits; ++i) bytes_ += static_cast<char>(bits >> (8 * i));
    return *this;
  }
  Writer& raw(std::string_view bytes);
  Writer& blob(std::string_view bytes);
  Writer& tensor(const Tensor& tensor);
  Writer& values(const Values& values);

  const std::string& bytes() const { return bytes_; }

 private:
  void payload(const Value& value);

  Dialect dialect_;
  std::string bytes_;
};

// Throws ProtocolError rather than read past the end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <typename Integer>
  Integer integer() {
    std::uint64_t bits = 0;
    int shift = 0;
    for (const char byte : take(sizeof(Integer))) {
      bits |= std::uint64_t{static_cast<unsigned char>(byte)} << shift;
      shift += 8;
    }
    return static_cast<Integer>(bits);
  }
  double real();
  std::string blob();
  Values values(Dialect dialect);
  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }

 private:
  std::string_view take(std::uint64_t size);
  Value interleaved_value();
  Value value_after_tags(std::int32_t tag);

  std::string_view rest_;
};

}  // namespace tvtriage::rpc
