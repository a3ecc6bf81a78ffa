// Frames as messages of a libfabric reliable-datagram endpoint.
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <sys/mman.h>

#include <cstdlib>
#include <string_view>
#include <utility>

#include "comm/frame.hpp"
#include "comm/ofi_cards.hpp"
#include "comm/shared_library.hpp"

namespace tw::comm {
namespace {

/// The rest of the interface is inline, and goes through the objects that these return.
struct Fabric {
  SharedLibrary library{"libfabric.so.1"};
  TW_IMPORT(fi_getinfo);
  TW_IMPORT(fi_dupinfo);
  TW_IMPORT(fi_freeinfo);
  TW_IMPORT(fi_fabric);
  TW_IMPORT(fi_strerror);
};

struct Close {
  void operator()(auto* object) const { fi_close(&object->fid); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Close>;
using Info = std::unique_ptr<fi_info, void (*)(fi_info*)>;

// A buffer's address is its operation's context.
static_assert(offsetof(FrameBuffer, scratch) == 0 && sizeof(FrameBuffer::scratch) >= sizeof(fi_context2));

class OfiLink final : public Link {
 public:
  explicit OfiLink(const HostPlace& place) {
    // Left to itself, libfabric goes through the network stack even within a host.
    if (place.is_only_host && std::getenv("FI_PROVIDER") == nullptr) info_ = find_provider("shm");
    if (!info_) info_ = find_provider(nullptr);
    if (!info_) throw Unavailable("libfabric has no provider of reliable messages here (is FI_PROVIDER right?)");
    info_.reset(fi_.fi_dupinfo(&choose_card(*info_, place)));
    if (!info_) throw std::bad_alloc();

    fi_av_attr table{};
    table.type = FI_AV_TABLE;
    fi_cq_attr queue{};
    queue.format = FI_CQ_FORMAT_MSG;
    queue.wait_obj = FI_WAIT_NONE;
    queue.size = kMostSends + kPostedReceives;
    open("fi_fabric", fabric_, [&](auto out) { return fi_.fi_fabric(info_->fabric_attr, out, nullptr); });
    open("fi_domain", domain_, [&](auto out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
    open("fi_av_open", peers_, [&](auto out) { return fi_av_open(domain_.get(), &table, out, nullptr); });
    open("fi_cq_open", completions_, [&](auto out) { return fi_cq_open(domain_.get(), &queue, out, nullptr); });
    open("fi_endpoint", endpoint_, [&](auto out) { return fi_endpoint(domain_.get(), info_.get(), out, nullptr); });
    check("fi_ep_bind", fi_ep_bind(endpoint_.get(), &peers_->fid, 0));
    check("fi_ep_bind", fi_ep_bind(endpoint_.get(), &completions_->fid, FI_TRANSMIT | FI_RECV));
    check("fi_enable", fi_enable(endpoint_.get()));
    for (FrameBuffer& buffer : inbox_) unposted_.push_back(&buffer);
    post();
  }

  [[nodiscard]] Bytes address() const override {
    Bytes name(1024);
    std::size_t size = name.size();
    check("fi_getname", fi_getname(&endpoint_->fid, name.data(), &size));
    name.resize(size);
    return name;
  }

  void set_addresses(const std::vector<Bytes>& addresses) override {
    for (const Bytes& address : addresses) {
      // fi_av(3) asks for a char** where addresses are strings, but the shm provider reads the string itself.
      const int inserted = fi_av_insert(peers_.get(), address.data(), 1, &addresses_.emplace_back(), 0, nullptr);
      check("fi_av_insert", inserted == 0 ? -FI_EADDRNOTAVAIL : inserted);
    }
  }

  /// Every peer has mapped this rank's shared memory, which libfabric 2 puts off until the first message. So its name
  /// can go; otherwise a kill would leave the file.
  void note_all_connected() override {
    constexpr std::string_view kPrefix = "fi_shm://";
    const Bytes bytes = address();
    const std::string name(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    if (name.starts_with(kPrefix)) shm_unlink(name.substr(kPrefix.size()).c_str());
  }

  bool try_send(int rank, std::span<const std::byte> head, std::span<const std::byte> body) override {
    if (pool_.in_use() == kMostSends) return false;
    FrameBuffer* buffer = pool_.acquire();
    const std::size_t size = buffer->fill(head, body);
    const bool inject = size <= info_->tx_attr->inject_size;
    const ssize_t result =
        inject ? fi_inject(endpoint_.get(), buffer->bytes.data(), size, addresses_[rank])
               : fi_send(endpoint_.get(), buffer->bytes.data(), size, nullptr, addresses_[rank], buffer);
    if (inject || result != 0) pool_.release(buffer);
    if (result == -FI_EAGAIN) return false;
    check("fi_send", result);
    return true;
  }

  std::span<const std::byte> receive() override {
    post();
    for (;;) {
      if (next_entry_ == entry_count_ && !read_completions()) return {};
      const fi_cq_msg_entry& entry = entries_[next_entry_++];
      auto* buffer = static_cast<FrameBuffer*>(entry.op_context);
      if ((entry.flags & FI_RECV) != 0) {
        unposted_.push_back(buffer);
        return {buffer->bytes.data(), entry.len};
      }
      pool_.release(buffer);
    }
  }

  std::size_t sending() override { return pool_.in_use(); }

 private:
  /// Keeps the completion queue from overrunning.
  static constexpr std::size_t kMostSends = 992;

  void check(const char* what, ssize_t result) const {
    if (result < 0) throw LinkFailure(std::string(what) + ": " + fi_.fi_strerror(static_cast<int>(-result)));
  }

  template <class Object, class Call>
  void open(const char* what, Owned<Object>& owner, Call call) {
    Object* object = nullptr;
    check(what, call(&object));
    owner.reset(object);
  }

  /// The best provider that needs no registered buffers; any, if `name` is null.
  Info find_provider(const char* name) const {
    const Info hints(fi_.fi_dupinfo(nullptr), fi_.fi_freeinfo);
    if (!hints) throw std::bad_alloc();
    hints->caps = FI_MSG;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->ep_attr->max_msg_size = kFrameBytes;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    // Frames that find no posted receive must be held, not dropped.
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    // These concern only remote memory access, which is not used.
    hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    // fi_freeinfo frees the name.
    if (name != nullptr) hints->fabric_attr->prov_name = strdup(name);
    fi_info* found = nullptr;
    const int result = fi_.fi_getinfo(FI_VERSION(1, 9), nullptr, nullptr, 0, hints.get(), &found);
    if (result != -FI_ENODATA) check("fi_getinfo", result);
    return {found, fi_.fi_freeinfo};
  }

  void post() {
    for (; !unposted_.empty(); unposted_.pop_back()) {
      FrameBuffer* buffer = unposted_.back();
      const ssize_t result =
          fi_recv(endpoint_.get(), buffer->bytes.data(), kFrameBytes, nullptr, FI_ADDR_UNSPEC, buffer);
      if (result == -FI_EAGAIN) return;
      check("fi_recv", result);
    }
  }

  /// This is also what drives the provider.
  bool read_completions() {
    const ssize_t count = fi_cq_read(completions_.get(), entries_.data(), entries_.size());
    if (count == -FI_EAGAIN || count == 0) return false;
    if (count == -FI_EAVAIL) {
      fi_cq_err_entry error{};
      if (fi_cq_readerr(completions_.get(), &error, 0) > 0) check("a libfabric transfer", -std::abs(error.err));
    }
    check("fi_cq_read", count);
    next_entry_ = 0;
    entry_count_ = count;
    return true;
  }

  Fabric fi_;
  /// The buffers come before the endpoint, so that they outlive it.
  FramePool pool_;
  std::array<FrameBuffer, kPostedReceives> inbox_{};
  Info info_{nullptr, fi_.fi_freeinfo};
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> peers_;
  Owned<fid_cq> completions_;
  Owned<fid_ep> endpoint_;
  std::vector<fi_addr_t> addresses_;
  std::vector<FrameBuffer*> unposted_;
  std::array<fi_cq_msg_entry, 16> entries_{};
  std::size_t next_entry_ = 0;
  std::size_t entry_count_ = 0;
};

}  // namespace

std::unique_ptr<Link> open_ofi_link(const HostPlace& place) { return std::make_unique<OfiLink>(place); }

}  // namespace tw::comm
