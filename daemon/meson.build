subdir('policy')
