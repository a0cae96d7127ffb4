#include "import/keras/hdf5_file.h"

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "base/errors.h"
#include "import/keras/hdf5/attributes.h"
#include "import/keras/hdf5/dataset.h"
#include "import/keras/hdf5/groups.h"

namespace infer::keras {
namespace {

template <typename Read>
auto OrFailure(Read read) -> absl::StatusOr<decltype(read())> {
  try {
    return read();
  } catch (const hdf5::Failure& failure) {
    return failure.status;
  }
}

}  // namespace

// An object goes by its address, and one that a path does not reach by kUndefined.
class Hdf5File::Tree {
 public:
  Tree(const File& file, Budget& budget) : image_(file, budget), objects_(image_) {
    for (std::vector<uint64_t> pending = {image_.root()}; !pending.empty();) {
      const auto [entry, fresh] = links_.try_emplace(pending.back());
      pending.pop_back();
      if (!fresh) continue;
      entry->second = hdf5::ReadLinks(objects_, objects_.Header(entry->first));
      if (!entry->second) continue;
      for (const auto& [name, link] : *entry->second) {
        if (link.kind == hdf5::Link::Kind::kHard) pending.push_back(link.address);
      }
    }
  }

  uint64_t Find(std::string_view path) const {
    int soft_links = 16;  // As many as HDF5 itself follows.
    return Follow(image_.root(), path, soft_links);
  }

  uint64_t Required(const std::string& path) const {
    const uint64_t object = Find(path);
    if (object != hdf5::kUndefined) return object;
    throw hdf5::Failure{Invalid("'", path, "' in the HDF5 file is missing or an external link, ",
                                "which is never followed; save the model again as one file")};
  }

  // Null if it is no group.
  const hdf5::Links* LinksOf(uint64_t object) const {
    const auto found = links_.find(object);
    return found != links_.end() && found->second ? &*found->second : nullptr;
  }

  const hdf5::Attributes& AttributesOf(uint64_t object) {
    if (!attributes_.contains(object)) {
      attributes_.emplace(object, hdf5::ReadAttributes(objects_, objects_.Header(object)));
    }
    return attributes_[object];
  }

  hdf5::Objects& objects() { return objects_; }

 private:
  uint64_t Follow(uint64_t object, std::string_view path, int& soft_links) const {
    if (path.starts_with('/')) object = image_.root();
    while (!path.empty()) {
      const std::string_view name = path.substr(0, path.find('/'));
      path.remove_prefix(std::min(path.size(), name.size() + 1));
      if (name.empty() || name == ".") continue;
      const hdf5::Links* links = LinksOf(object);
      if (links == nullptr || !links->contains(name)) return hdf5::kUndefined;
      const hdf5::Link& link = links->at(name);
      const bool soft = link.kind == hdf5::Link::Kind::kSoft && --soft_links >= 0;
      object = soft ? Follow(object, link.path, soft_links) : link.address;
    }
    return object;
  }

  hdf5::Image image_;
  hdf5::Objects objects_;
  std::map<uint64_t, std::optional<hdf5::Links>> links_;
  std::map<uint64_t, hdf5::Attributes> attributes_;
};

Hdf5File::Hdf5File(std::unique_ptr<Tree> tree) : tree_(std::move(tree)) {}
Hdf5File::~Hdf5File() = default;

absl::StatusOr<std::unique_ptr<Hdf5File>> Hdf5File::Open(const File& file, Budget& budget) {
  return OrFailure([&] {
    return std::unique_ptr<Hdf5File>(new Hdf5File(std::make_unique<Tree>(file, budget)));
  });
}

bool Hdf5File::Has(const std::string& path) const {
  const size_t name = path.rfind('/') + 1;
  const hdf5::Links* links = tree_->LinksOf(tree_->Find(path.substr(0, name)));
  return links != nullptr && (name == path.size() || links->contains(path.substr(name)));
}

bool Hdf5File::IsGroup(const std::string& path) const {
  return tree_->LinksOf(tree_->Find(path)) != nullptr;
}

absl::StatusOr<std::vector<std::string>> Hdf5File::Children(const std::string& path) const {
  return OrFailure([&] {
    const hdf5::Links* links = tree_->LinksOf(tree_->Required(path));
    if (links == nullptr) throw hdf5::Failure{Invalid("'", path, "' in the HDF5 file is no group")};
    std::vector<std::string> names;
    for (const auto& [name, link] : *links) {
      // Groups may hold each other, so a walk through them must come to an end here.
      tree_->objects().image().Spend(path.size() + name.size());
      names.emplace_back(name);
    }
    return names;
  });
}

absl::StatusOr<std::vector<std::string>> Hdf5File::Strings(const std::string& path,
                                                           const std::string& attribute) const {
  return OrFailure([&] {
    const hdf5::Attributes& attributes = tree_->AttributesOf(tree_->Required(path));
    if (!attributes.contains(attribute)) throw hdf5::Failure{NotFound("no attribute ", attribute)};
    return hdf5::ReadStrings(tree_->objects(), attributes.at(attribute));
  });
}

absl::StatusOr<Tensor> Hdf5File::Dataset(const std::string& path) const {
  INFER_ASSIGN_OR_RETURN(const uint64_t object, OrFailure([&] { return tree_->Required(path); }));
  hdf5::Objects& objects = tree_->objects();
  absl::StatusOr<Tensor> tensor =
      OrFailure([&] { return hdf5::ReadDataset(objects, objects.Header(object)); });
  if (!tensor.ok()) return Annotate(tensor.status(), Cat("HDF5 dataset '", path, "'"));
  return tensor;
}

}  // namespace infer::keras
