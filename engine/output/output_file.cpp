#include "engine/output/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace tw::engine {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferBytes = std::size_t{64} << 10;

[[noreturn]] void fail(const fs::path& path, int error) {
  throw std::runtime_error(fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(error)));
}

struct Existing {
  bool found = false;
  mode_t mode = 0;
  /// The standard descriptor that is open on it, or -1.
  int standard = -1;

  [[nodiscard]] bool written_directly() const { return found && (standard >= 0 || !S_ISREG(mode)); }
};

Existing examine(const fs::path& path) {
  struct stat file {};
  if (::stat(path.c_str(), &file) != 0) {
    if (errno != ENOENT || !path.has_filename()) fail(path, errno);
    return {};
  }
  if (S_ISDIR(file.st_mode)) fail(path, EISDIR);
  for (const int standard : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat open {};
    if (::fstat(standard, &open) == 0 && open.st_dev == file.st_dev && open.st_ino == file.st_ino) {
      return {true, file.st_mode, standard};
    }
  }
  if (::access(path.c_str(), W_OK) != 0) fail(path, errno);
  return {true, file.st_mode};
}

/// A link may lead to a file that is yet to be made. `examine` has ruled out a loop.
fs::path follow_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return fs::absolute(path);
}

}  // namespace

int write_fully(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd wanted{descriptor, POLLOUT, 0};
      ::poll(&wanted, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) fail(folder, errno);
  // Some file systems cannot, and need not.
  const int error = ::fsync(descriptor) != 0 && errno != EINVAL ? errno : 0;
  ::close(descriptor);
  if (error != 0) fail(folder, error);
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  const Existing existing = examine(path_);
  if (existing.standard >= 0) {
    descriptor_ = ::fcntl(existing.standard, F_DUPFD_CLOEXEC, 0);
  } else if (existing.written_directly()) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY);
  } else {
    target_ = follow_links(path_);
    // A process id would not do: jobs on several hosts may share the folder.
    std::random_device random;
    hidden_ = target_.parent_path() / fmt::format(".tw-{:08x}{:08x}.part", random(), random());
    descriptor_ = ::open(hidden_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ >= 0 && existing.found) ::fchmod(descriptor_, existing.mode & 0777);
  }
  if (descriptor_ < 0) fail(path_, errno);
}

OutputFile::OutputFile(fs::path path, std::uint64_t offset)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail(path_, errno);
  if (::lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) error_ = errno;
}

OutputFile::~OutputFile() {
  ::close(descriptor_);
  if (!hidden_.empty()) ::unlink(hidden_.c_str());
}

void OutputFile::check(const fs::path& path) {
  if (!examine(path).written_directly()) const OutputFile trial(path);
}

void OutputFile::write(std::string_view text) {
  throw_if_failed();
  buffer_ += text;
  length_ += text.size();
  if (buffer_.size() >= kBufferBytes) flush();
}

void OutputFile::flush() {
  if (error_ == 0) {
    error_ = write_fully(descriptor_, buffer_);
    if (error_ != 0 && !target_.empty()) {
      length_ -= buffer_.size();
      // Half a row could be read as a whole one. If this fails too, the first failure is still the one to report.
      [[maybe_unused]] const int cut = ::ftruncate(descriptor_, static_cast<off_t>(length_));
    }
  }
  buffer_.clear();
  throw_if_failed();
}

void OutputFile::sync() {
  flush();
  // Pipes and devices have nothing to sync.
  if (::fsync(descriptor_) != 0 && errno != EINVAL && errno != EROFS) error_ = errno;
  throw_if_failed();
}

void OutputFile::publish() {
  if (hidden_.empty()) return;
  if (::rename(hidden_.c_str(), target_.c_str()) != 0) {
    error_ = errno;
    fail(path_, error_);
  }
  hidden_.clear();
}

void OutputFile::reopen_at(std::uint64_t length) {
  const int earlier = ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (earlier < 0) fail(path_, errno);
  ::close(std::exchange(descriptor_, earlier));
  if (!hidden_.empty()) ::unlink(std::exchange(hidden_, {}).c_str());
  buffer_.clear();
  length_ = length;
  if (::ftruncate(descriptor_, static_cast<off_t>(length)) != 0) error_ = errno;
  throw_if_failed();
}

void OutputFile::throw_if_failed() const {
  if (error_ != 0) fail(path_, error_);
}

}  // namespace tw::engine
