# The libraries are rebuilt whenever one of their sources changes, so they stand for them here.
source_digest = custom_target(
  'source_digest',
  input: [libpolicy, libmodel],
  output: 'source_digest.c',
  command: [find_program('source_digest.sh'), meson.project_source_root(), host_machine.cpu_family()],
  capture: true,
)

librecord = static_library(
  'record',
  'archive.c',
  'writer_thread.c',
  'checkpoint.c',
  'codec.c',
  'format.c',
  'reader.c',
  'recorder.c',
  'replay.c',
  'retention.c',
  'frame_reader.c',
  'directory.c',
  'spool.c',
  'incident_log.c',
  'frame_writer.c',
  'target_parts.c',
  'comparison.c',
  source_digest,
  dependencies: [base, config, policy],
)
record = declare_dependency(link_with: librecord, dependencies: [base, config, policy])
