#include "import/keras/hdf5/objects.h"

#include <utility>

namespace infer::keras::hdf5 {
namespace {

constexpr std::string_view kMessage = "an object's description";

std::map<uint64_t, std::string_view> ReadCollection(Image& image, uint64_t address) {
  constexpr std::string_view kGlobalHeap = "a global heap";
  Cursor header = image.At(address, kGlobalHeap);
  header.Expect("GCOL", 1);
  header.Skip(3);
  Cursor heap = image.Over(image.At(address, kGlobalHeap).Take(header.Length()), kGlobalHeap);
  const auto align = [&] { heap.Skip(-heap.taken() % 8); };
  heap.Skip(header.taken());
  std::map<uint64_t, std::string_view> objects;
  for (align(); heap.left() >= 16; align()) {
    const uint64_t index = heap.Number(2);
    if (index == 0) break;  // The rest is free.
    heap.Skip(6);
    const uint64_t size = heap.Length();
    align();
    objects[index] = heap.Take(size);
  }
  return objects;
}

}  // namespace

const ObjectHeader& Objects::Header(uint64_t address) {
  return headers_.try_emplace(address, image_, address).first->second;
}

const FractalHeap& Objects::Heap(uint64_t address) {
  return heaps_.try_emplace(address, image_, address).first->second;
}

std::string_view Objects::Global(uint64_t collection, uint64_t index) {
  if (!collections_.contains(collection)) {
    collections_.emplace(collection, ReadCollection(image_, collection));
  }
  const auto& objects = collections_[collection];
  Require(objects.contains(index), "a global heap");
  return objects.at(index);
}

Cursor Objects::Body(const HeaderMessage& message) {
  Cursor body = image_.Over(message.bytes, kMessage);
  if (!message.shared) return body;
  const uint64_t version = body.Number(1);
  const uint64_t place = body.Number(1);
  if (version == 3 && place == 1) {
    return image_.Over(SharedInHeap(message.type, body.Take(8)), kMessage);
  }
  if (version == 1) body.Skip(6 + image_.length_size());
  const HeaderMessage* original = Header(body.Address()).Find(message.type);
  body.Check(original != nullptr && !original->shared);
  return image_.Over(original->bytes, kMessage);
}

std::optional<Cursor> Objects::Body(const ObjectHeader& header, MessageType type) {
  image_.Spend(header.messages().size());
  const HeaderMessage* message = header.Find(type);
  return message != nullptr ? std::optional(Body(*message)) : std::nullopt;
}

std::string_view Objects::SharedInHeap(MessageType type, std::string_view id) {
  const HeaderMessage* found = Header(image_.extension()).Find(MessageType::kSharedMessageTable);
  Require(found != nullptr, kMessage);
  Cursor message = image_.Over(found->bytes, kMessage);
  message.Expect("", 0);
  Cursor table = image_.At(message.Address(), "the table of shared messages");
  table.Check(table.Take(4) == "SMTB");
  for (uint64_t left = message.Number(1);; --left) {
    table.Check(left > 0);
    table.Skip(2);
    const uint64_t types = table.Number(2);
    table.Skip(10 + image_.address_size());
    const uint64_t heap = table.Address();
    if ((types >> static_cast<int>(type) & 1) != 0) return Heap(heap).Object(id);
  }
}

}  // namespace infer::keras::hdf5
