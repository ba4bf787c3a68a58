cmocka = dependency('cmocka')

subdir('sim')
subdir('unit/actions')
subdir('unit/config')
subdir('unit/policy')
subdir('unit/sense')
