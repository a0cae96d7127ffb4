#include "import/keras/hdf5/groups.h"

#include "import/keras/hdf5/btrees.h"

namespace infer::keras::hdf5 {
namespace {

constexpr std::string_view kGroup = "a group";

void AddLink(Image& image, std::string_view name, const Link& link, Links& links) {
  Must(image.budget().ChargeBytes(2 * sizeof(Links::value_type)));
  Require(!name.empty() && name != "." && name.find('/') == std::string_view::npos &&
              links.emplace(name, link).second,
          kGroup);
}

void AddLinkMessage(Image& image, Cursor message, Links& links) {
  message.Expect("", 1);
  const uint64_t flags = message.Number(1);
  const uint64_t kind = (flags & 8) != 0 ? message.Number(1) : 0;
  message.Skip(((flags & 4) != 0 ? 8 : 0) + ((flags & 16) != 0 ? 1 : 0));
  const std::string_view name = message.Take(message.Number(1 << (flags & 3)));
  Link link = {.kind = Link::Kind::kExternal};
  if (kind == 0) link = {.address = message.Address()};
  if (kind == 1) link = {.kind = Link::Kind::kSoft, .path = message.Take(message.Number(2))};
  AddLink(image, name, link, links);
}

// The older layout: a B-tree of lists of entries, whose names are in a local heap.
void AddSymbolTable(Image& image, Cursor message, Links& links) {
  const uint64_t tree = message.Address();
  Cursor heap = image.At(message.Address(), kGroup);
  heap.Expect("HEAP", 0);
  heap.Skip(3);
  const uint64_t size = heap.Length();
  heap.Length();
  const std::string_view names = image.At(heap.Address(), kGroup).Take(size);
  const auto text_at = [&](uint64_t offset) {
    const size_t end = names.find('\0', offset);
    Require(end != std::string_view::npos, kGroup);
    return image.Over(names.substr(offset), kGroup).Take(end - offset);
  };
  WalkBtree1(image, tree, image.length_size(), [&](Cursor /*key*/, uint64_t address) {
    Cursor node = image.At(address, kGroup);
    node.Expect("SNOD", 1);
    node.Skip(1);
    for (uint64_t count = node.Number(2); count > 0; --count) {
      const std::string_view name = text_at(node.Length());
      Link link = {.address = node.Address()};
      const bool soft = node.Number(4) == 2;
      node.Skip(4);
      const uint64_t scratch = node.Number(4);
      node.Skip(12);
      if (soft) link = {.kind = Link::Kind::kSoft, .path = text_at(scratch)};
      AddLink(image, name, link, links);
    }
  });
}

}  // namespace

std::optional<Links> ReadLinks(Objects& objects, const ObjectHeader& header) {
  Image& image = objects.image();
  Links links;
  if (const std::optional<Cursor> table = objects.Body(header, MessageType::kSymbolTable)) {
    AddSymbolTable(image, *table, links);
    return links;
  }
  std::optional<Cursor> info = objects.Body(header, MessageType::kLinkInfo);
  if (!info) return std::nullopt;
  for (const HeaderMessage& message : header.messages()) {
    if (message.type == MessageType::kLink) AddLinkMessage(image, objects.Body(message), links);
  }
  info->Expect("", 0);
  if ((info->Number(1) & 1) != 0) info->Skip(8);
  const uint64_t heap_address = info->Address();
  if (heap_address == kUndefined) return links;
  const FractalHeap& heap = objects.Heap(heap_address);
  WalkBtree2(image, info->Address(), [&](Cursor record) {
    record.Skip(4);  // The name's hash.
    AddLinkMessage(image, image.Over(heap.Object(record.rest()), kGroup), links);
  });
  return links;
}

}  // namespace infer::keras::hdf5
