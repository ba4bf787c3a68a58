cmocka = dependency('cmocka')

subdir('sim')
subdir('unit/actions')
subdir('unit/config')
subdir('unit/diagnose')
subdir('unit/policy')
subdir('unit/record')
subdir('unit/sense')
