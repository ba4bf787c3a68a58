libmodel = static_library(
  'model',
  'model/action.c',
  'model/config.c',
  'model/effect.c',
  'model/event.c',
  'model/identity.c',
  'model/membership.c',
  'model/pattern.c',
  'model/runtime_layout.c',
  'model/targets.c',
  'model/inherited_traits.c',
  include_directories: top,
)
model = declare_dependency(link_with: libmodel, include_directories: top)

libbase = static_library(
  'base',
  'base/capability.c',
  'base/cgroupfs.c',
  'base/controllers.c',
  'base/file.c',
  'base/limitation.c',
  'base/log.c',
  'base/process.c',
  'base/scan.c',
  'base/text.c',
  'base/worker.c',
  'protocol/fields.c',
  'protocol/json.c',
  'protocol/sentence.c',
  dependencies: [model, threads, jansson],
)
base = declare_dependency(link_with: libbase, dependencies: [model, threads, jansson])
