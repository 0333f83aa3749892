roster: file
roster_file: roster
cachedir: cache
job_history_days: 0
grains_cache_ttl: 3000000000
nodegroups:
  routers: 'G@role:router'
