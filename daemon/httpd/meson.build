daemon_files += files('httpd.c')
