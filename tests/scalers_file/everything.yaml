# Every key of a scalers file.
scalers:
  - name: staging
    schedule: &office
      timezone: Europe/Berlin
      default: 0
      skip: [holidays:DE-BE, 2027-12-24]
      rules:
        - name: office
          days: mon-fri
          start: 07:30
          end: 19:00
          lead: 10m
          replicas: original
        - name: launch
          timezone: UTC
          days: 2027-03-06
          skip: 2027-03-07
          start: 08:00
          duration: 4h
          ramp: 30m
          ramp_steps: 3
          replicas: {min: 6, max: 200%}
    targets:
      - namespace: staging
        selector: {tier: web}
        kind: [deploy, sts]
        exclude: [cache]
        order: 1
        allow_volume_deletion: true
      - namespace_selector: env=staging
        name: "*"
        kind: cronjob
        missed_runs: skip
      - namespace: staging
        name: db
        kind: pools.example.com
        recipe: {count: /spec/size, sleep: {/spec/paused: true}, ready: Ready}
    presets:
      late: {timezone: UTC, default: 50%}
    custom_hours: true
    ready_timeout: 90s
    grace: 15m
    headless_services: skupper-services
    capacity: warn
    events: false
    correlation_id: nightly
    publish: records
  - name: previews
    schedule: *office
    targets:
      - namespace: pr-*
        name: "*"
