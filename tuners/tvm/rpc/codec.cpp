#include "tuners/tvm/rpc/codec.h"

#include <array>
#include <bit>

namespace tvtriage::rpc {
namespace {

// From tvm/ffi/c_api.h.
enum Tag : std::int32_t {
  kNone = 0,
  kInt = 1,
  kBool = 2,
  kFloat = 3,
  kHandle = 4,
  kDevice = 6,
  kTensor = 7,
  kString = 8,
  kBytes = 9,
  kSmallString = 11,
  kSmallBytes = 12,
  kStringObject = 65,
  kBytesObject = 66,
  kModule = 73,
};

// From c_runtime_api.h, before TVM 0.21.
enum OldTag : std::int32_t {
  kOldInt = 0,
  kOldUnsigned = 1,
  kOldFloat = 2,
  kOldHandle = 3,
  kOldNull = 4,
  kOldModule = 9,
  kOldString = 11,
  kOldBytes = 12,
  kOldBool = 15,
};

// In the order of Value's alternatives. Servers before 0.18 take a bool only as an int.
constexpr std::array<std::int32_t, std::variant_size_v<Value>> kTags = {
    kNone, kBool, kInt, kFloat, kHandle, kModule, kDevice, kTensor, kString, kBytes};
constexpr std::array<std::int32_t, std::variant_size_v<Value>> kOldTags = {
    kOldNull,   kOldInt, kOldInt, kOldFloat,  kOldHandle,
    kOldModule, kDevice, kTensor, kOldString, kOldBytes};

constexpr std::int32_t kMaxValues = 1024;

template <typename... Lambdas>
struct Overloaded : Lambdas... {
  using Lambdas::operator()...;
};
template <typename... Lambdas>
Overloaded(Lambdas...) -> Overloaded<Lambdas...>;

}  // namespace

Writer& Writer::raw(std::string_view bytes) {
  bytes_ += bytes;
  return *this;
}

Writer& Writer::blob(std::string_view bytes) {
  return integer<std::uint64_t>(bytes.size()).raw(bytes);
}

Writer& Writer::tensor(const Tensor& tensor) {
  integer(tensor.data).integer(tensor.device.type).integer(tensor.device.id);
  integer(static_cast<std::int32_t>(tensor.shape.size()));
  // Before DLPack had a bool, TVM's was an unsigned integer of one bit, stored in a byte.
  const bool is_old_bool = dialect_ == Dialect::kTagsFirst && tensor.dtype.code == 6;
  const DataType dtype = is_old_bool ? DataType{1, 1, tensor.dtype.lanes} : tensor.dtype;
  integer(dtype.code).integer(dtype.bits).integer(dtype.lanes);
  for (const std::int64_t extent : tensor.shape) integer(extent);
  return integer<std::uint64_t>(0);  // the offset into the data
}

Writer& Writer::values(const Values& values) {
  integer(static_cast<std::int32_t>(values.size()));
  const bool tags_first = dialect_ == Dialect::kTagsFirst;
  for (const Value& each : values) {
    integer((tags_first ? kOldTags : kTags).at(each.index()));
    if (!tags_first) payload(each);
  }
  if (tags_first) {
    for (const Value& each : values) payload(each);
  }
  return *this;
}

void Writer::payload(const Value& value) {
  std::visit(Overloaded{
                 [&](std::monostate) {},
                 [&](bool flag) { integer<std::int64_t>(flag ? 1 : 0); },
                 [&](std::int64_t number) { integer(number); },
                 [&](double number) { integer(std::bit_cast<std::uint64_t>(number)); },
                 [&](Handle handle) { integer(handle.address); },
                 [&](Module module) { integer(module.address); },
                 [&](Device device) { integer(device.type).integer(device.id); },
                 [&](const Tensor& data) { tensor(data); },
                 [&](const std::string& text) { blob(text); },
                 [&](const Bytes& data) { blob(data.data); },
             },
             value);
}

std::string_view Reader::take(std::uint64_t size) {
  if (size > rest_.size()) throw ProtocolError("a reply ends in the middle of a value");
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

double Reader::real() { return std::bit_cast<double>(integer<std::uint64_t>()); }

std::string Reader::blob() { return std::string(take(integer<std::uint64_t>())); }

Values Reader::values(Dialect dialect) {
  const auto count = integer<std::int32_t>();
  if (count < 0 || count > kMaxValues) throw ProtocolError("a reply claims {} values", count);
  Values all(static_cast<std::size_t>(count));
  if (dialect == Dialect::kInterleaved) {
    for (Value& each : all) each = interleaved_value();
    return all;
  }
  Reader tags(take(all.size() * sizeof(std::int32_t)));
  for (Value& each : all) each = value_after_tags(tags.integer<std::int32_t>());
  return all;
}

Value Reader::value_after_tags(std::int32_t tag) {
  switch (tag) {
    case kOldNull:
      return {};
    case kOldInt:
    case kOldUnsigned:
      return integer<std::int64_t>();
    case kOldBool:
      return integer<std::int64_t>() != 0;
    case kOldFloat:
      return real();
    case kOldHandle:
      return Handle{integer<std::uint64_t>()};
    case kOldString:
      return blob();
    case kOldBytes:
      return Bytes{blob()};
    default:
      throw ProtocolError("a reply holds a value of unexpected type {}", tag);
  }
}

// Only what the replies to our own requests can hold.
Value Reader::interleaved_value() {
  switch (const auto tag = integer<std::int32_t>()) {
    case kNone:
      return {};
    case kInt:
      return integer<std::int64_t>();
    case kBool:
      return integer<std::int64_t>() != 0;
    case kFloat:
      return real();
    case kHandle:
      return Handle{integer<std::uint64_t>()};
    case kString:
      return blob();
    case kBytes:
      return Bytes{blob()};
    case kSmallString:
    case kStringObject:
      integer<std::uint32_t>();  // objects repeat their type
      return blob();
    case kSmallBytes:
    case kBytesObject:
      integer<std::uint32_t>();
      return Bytes{blob()};
    default:
      throw ProtocolError("a reply holds a value of unexpected type {}", tag);
  }
}

}  // namespace tvtriage::rpc
