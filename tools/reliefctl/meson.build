executable(
  'reliefctl',
  'client.c',
  'main.c',
  'status.c',
  dependencies: [base, jansson, dependency('smartcols')],
  install: true,
)
