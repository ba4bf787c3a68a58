librecord = static_library(
  'record',
  'archive.c',
  'archivist.c',
  'codec.c',
  'format.c',
  'reader.c',
  'recorder.c',
  'replay.c',
  'scene.c',
  'shelf.c',
  'spool.c',
  'story.c',
  'tape.c',
  dependencies: [base, config, policy],
)
record = declare_dependency(link_with: librecord, dependencies: [base, config, policy])
