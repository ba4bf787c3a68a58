cmocka = dependency('cmocka')

subdir('unit/config')
subdir('unit/policy')
subdir('sim')
