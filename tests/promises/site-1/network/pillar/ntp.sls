ntp_server: 192.0.2.77
