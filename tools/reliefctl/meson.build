smartcols = dependency('smartcols')

libtriage = static_library(
  'triage',
  'diagnose/cpu.c',
  'diagnose/culprit.c',
  'diagnose/disks.c',
  'diagnose/findings.c',
  'diagnose/memory.c',
  'diagnose/network.c',
  'diagnose/survey.c',
  'diagnose/tasks.c',
  'diagnose/triage.c',
  'output.c',
  dependencies: [base, smartcols],
)
triage = declare_dependency(link_with: libtriage, dependencies: [base, smartcols])

executable(
  'reliefctl',
  'client.c',
  'diagnose/diagnose.c',
  'doctor/actions.c',
  'doctor/doctor.c',
  'doctor/scratch.c',
  'doctor/trigger.c',
  'history/advice.c',
  'history/chart.c',
  'history/checks.c',
  'history/explain.c',
  'history/incidents.c',
  'history/replay.c',
  'history/timeline.c',
  'main.c',
  'request.c',
  'status.c',
  'top/board.c',
  'top/top.c',
  'top/view.c',
  'trace/print.c',
  'trace/trace.c',
  dependencies: [actions, probes, record, sense, triage],
  install: true,
)
