executable('decision', 'decision.c', dependencies: [actions, config, policy], build_by_default: false)
