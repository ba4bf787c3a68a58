librecord = static_library(
  'record',
  'archive.c',
  'writer_thread.c',
  'codec.c',
  'format.c',
  'reader.c',
  'recorder.c',
  'replay.c',
  'frame_reader.c',
  'directory.c',
  'spool.c',
  'incident_log.c',
  'frame_writer.c',
  dependencies: [base, config, policy],
)
record = declare_dependency(link_with: librecord, dependencies: [base, config, policy])
