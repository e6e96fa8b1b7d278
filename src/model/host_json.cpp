#include "model/json_codec.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace codec {

/// A third visitor, which only lays the values end to end, each with its length.
class Digest {
 public:
  std::string bytes;

  void operator()(const char* /*key*/, const auto& value) { add(value); }
  void nullable(const char* /*key*/, const std::string& text) { add(text); }
  void group(const char* /*key*/, const auto& members) { members(*this); }

 private:
  template <class T>
  void add(const Fact<T>& fact) {
    add(fact.state);
    if (fact.known()) add(fact.value);
    add(fact.source.kind);
    add(fact.source.line);
    add(fact.source.detail);
  }

  template <class T>
  void add(const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      auto number = static_cast<uint64_t>(value);
      for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
      bytes += static_cast<char>(number);
    } else if constexpr (Is<T, std::string>) {
      add(value.size());
      bytes += value;
    } else if constexpr (Is<T, Arch>) {
      add(to_string(value));
    } else if constexpr (requires { value.second; }) {
      add(value.first);
      add(value.second);
    } else if constexpr (requires { value.has_value(); }) {
      add(value.has_value());
      if (value) add(*value);
    } else if constexpr (requires { value.begin(); }) {
      add(value.size());
      for (const auto& item : value) add(item);
    } else {
      fields(*this, value);
    }
  }
};

/// For a fact that only one system has.
template <class V>
void if_looked_for(V& v, const char* key, auto& fact) {
  if (!kWriting<V> || !fact.source.empty()) v(key, fact);
}

template <class V>
void fields(V& v, Is<Device> auto& x) {
  v("index", x.index);
  v("render_minor", x.render_minor);
  v("compute_units", x.compute_units);
  v("memory_bytes", x.memory_bytes);
  v.nullable("uuid", x.uuid);
}

template <class V>
void fields(V& v, Is<Gpu> auto& x) {
  v("vendor", x.vendor);
  v("name", x.name);
  v("arch", x.arch);
  v.nullable("pci", x.pci);
  v.nullable("pci_id", x.pci_id);
  v.nullable("graphics_ip", x.graphics_ip);
  v("kernel_driver", x.kernel_driver);
  v("memory_bytes", x.memory_bytes);
  if (!kWriting<V> || x.largest_memory_bytes) v("largest_memory_bytes", x.largest_memory_bytes);
  v("shared_memory_bytes", x.shared_memory_bytes);
  v("integrated", x.integrated);
  v("pcie_atomics", x.pcie_atomics);
  if_looked_for(v, "bar_bytes", x.bar_bytes);
  if (!kWriting<V> || x.sram_ecc.known()) v("sram_ecc", x.sram_ecc);
  v.nullable("uuid", x.uuid);
  v("minor", x.minor);
  if (!kWriting<V> || x.render_minor) v("render_minor", x.render_minor);
  v("excluded", x.excluded);
  v("devices", x.devices);
  if_looked_for(v, "driver_version", x.driver_version);
  if_looked_for(v, "problem", x.problem);
  if_looked_for(v, "offers_vulkan", x.offers_vulkan);
  if constexpr (kWriting<V>) v("judged", true);
}

template <class V>
void fields(V& v, Is<DeviceNode> auto& x) {
  v("path", x.path);
  v("access", x.access);
  v.nullable("group", x.group);
  v.nullable("mode", x.mode);
  rare(v, "users", x.users);
  v("joined_later", x.joined_later);
}

template <class V>
void module_fields(V& v, Is<KernelModule> auto& x) {
  v("version", x.version);
  v("loaded", x.loaded);
  v("installed", x.installed);
  if (!kWriting<V> || x.by_dkms.known()) v("by_dkms", x.by_dkms);
}

template <class V>
void fields(V& v, Is<NvidiaDriver> auto& x) {
  module_fields(v, x.module);
  v("open_module", x.open_module);
  v.group("uvm", [&](auto& uvm) { module_fields(uvm, x.uvm); });
  v("can_create_nodes", x.can_create_nodes);
  v("libcuda", x.libcuda);
  v("libnvml", x.libnvml);
  if (!kWriting<V> || x.legacy_containers.known()) v("legacy_containers", x.legacy_containers);
  v("nvswitch", x.nvswitch);
  v("fabric_manager_running", x.fabric_manager_running);
  v("fabric_manager_version", x.fabric_manager_version);
}

template <class V>
void fields(V& v, Is<AmdDriver> auto& x) {
  module_fields(v, x.module);
  v("kfd_cpu_nodes", x.cpu_nodes);
  v("kfd_hidden_nodes", x.hidden_nodes);
  v("librocdxg", x.librocdxg);
  rare(v, "hip_runtimes", x.hip_runtimes);
  if_looked_for(v, "adrenalin", x.adrenalin);
}

template <class V>
void fields(V& v, Is<System> auto& x) {
  v("cpu", x.cpu);
  v("kernel", x.kernel);
  v("distribution", x.distribution);
  v("glibc", x.glibc);
  v("container", x.container);
  v("wsl", x.wsl);
  v("gvisor", x.gvisor);
  v("jetson", x.jetson);
  v("secure_boot", x.secure_boot);
}

template <class V>
void fields(V& v, Is<Part> auto& x) {
  v("name", x.name);
  v("prefix", x.prefix);
  v.nullable("path", x.path);
  v.nullable("library", x.library);
  v.nullable("version", x.version);
  v("traits", x.traits);
}

template <class V>
void fields(V& v, Is<Toolkit> auto& x) {
  v("backend", x.backend);
  v("path", x.path);
  v("version", x.version);
  v("found_by", x.found_by);
  v("named", x.named);
  v("parts", x.parts);
}

void fields(Writer& v, const VisibleDevice& x) {
  v("gpu", x.gpu);
  v("arch", x.arch);
}

void fields(Writer& v, const Visibility& x) {
  v("devices", x.devices);
  v("order_known", x.order_known);
  v.nullable("hidden_by", x.hidden_by);
}

template <class V>
void fields(V& v, Is<Host> auto& x) {
  v("name", x.name);
  v.nullable("machine_id", x.machine_id);
  v.nullable("scheduler", x.scheduler);
  v("described", x.described);
  v("pasted", x.pasted);
  v("os", x.system.os);
  v("system", x.system);
  v("gpus_listed", x.gpus_listed);
  v("gpus", x.gpus);
  v.group("drivers", [&](auto& drivers) {
    drivers("nvidia", x.nvidia);
    drivers("amd", x.amd);
    rare(drivers, "intel", x.intel);
  });
  v("device_nodes", x.nodes);
  v("variables", x.variables);
  v("toolkits", x.toolkits);
  v("opencl", x.opencl);
  if (!kWriting<V> || x.vulkan) v("vulkan", x.vulkan);
  v("notes", x.notes);
  if constexpr (kWriting<V>) {
    v.group("visible", [&](Writer& visible) {
      for (const BackendInfo& row : all_backends())
        if (row.vendors.size() == 1 && (info_of(row.vendors[0]).usual || x.has_gpu(row.vendors[0])))
          visible(to_string(row.backend).c_str(), visible_to(x, row.backend));
    });
  }
}

}  // namespace codec

namespace {

/// The first release wrote neither key, and what it did write shows both.
void add_later_keys(const codec::Reader& reader, Host& host) {
  const auto is_from_text = [](const Gpu& gpu) {
    return gpu.name.source.is(Source::Kind::line) || gpu.arch.source.is(Source::Kind::line);
  };
  const Fact<std::string>& distribution = host.system.distribution;
  if (!reader.has_key("pasted"))
    host.pasted = std::ranges::any_of(host.gpus, is_from_text) ||
                  host.nvidia.module.version.source.is(Source::Kind::line) ||
                  distribution.source.is(Source::Kind::line);
  if (reader.has_key("os")) return;
  if (distribution.known() || !is_account(host))
    host.system.os.set(parse_enum<Os>(distribution.value).value_or(Os::linux), distribution.source);
}

}  // namespace

std::string write_snapshot(const Host& host, const Stamp& stamp, Layout layout) {
  codec::Writer writer = codec::start_document("host", stamp);
  fields(writer, host);
  return codec::dump(writer.finish(), layout);
}

std::string digest_of(const Host& host) {
  codec::Digest digest;
  fields(digest, host);
  return std::move(digest.bytes);
}

Result<Host> read_snapshot(std::string_view text) {
  Host host;
  GPUWHY_CHECK(codec::read_document(text, "host", [&](codec::Reader& reader) {
    fields(reader, host);
    add_later_keys(reader, host);
  }));
  std::erase_if(host.variables, [](const auto& entry) { return !is_device_variable(entry.first); });
  return host;
}

}  // namespace gpuwhy
