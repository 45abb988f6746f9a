apiVersion: apps/v1
kind: Deployment
metadata: {name: py-kube-downscaler, namespace: tools}
spec:
  template:
    spec:
      containers:
        - name: downscaler
          image: example.test/py-kube-downscaler:26.4.0
          args: [--interval=60, "--include-resources=deployments,statefulsets", --grace-period, "600"]
          envFrom:
            - configMapRef: {name: downscaler}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: downscaler, namespace: tools}
data:
  DEFAULT_UPTIME: Mon-Fri 07:30-20:30 CET
  EXCLUDE_NAMESPACES: kube-system,tools,shop,previews
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: staging
  annotations:
    downscaler/downtime-replicas: "1"
---
apiVersion: kube-green.com/v1alpha1
kind: SleepInfo
metadata: {name: nights, namespace: previews}
spec:
  weekdays: 1-5
  sleepAt: 20:00
  wakeUpAt: 08:00
  timeZone: Europe/Rome
  suspendCronJobs: true
  excludeRef:
    - {apiVersion: apps/v1, kind: Deployment, name: gateway}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: web, namespace: shop}
spec:
  scaleTargetRef: {name: web}
  minReplicaCount: 2
  triggers:
    - type: cron
      metadata: {timezone: America/New_York, start: 0 6 * * 1-5, end: 0 20 * * 1-5, desiredReplicas: "4"}
    - type: cron
      name: lunch
      metadata: {timezone: America/New_York, start: 30 11 * * *, end: 0 14 * * *, desiredReplicas: "10"}
---
apiVersion: scheduledscaling.int128.github.io/v1
kind: ScheduledPodScaler
metadata: {name: echo, namespace: default}
spec:
  scaleTarget:
    selectors: {app: echo}
  schedule:
    - daily: {startTime: 21:00:00, endTime: 07:00:00}
      timezone: Asia/Tokyo
      spec: {replicas: 0}
  default: {replicas: 1}
---
apiVersion: autoscaling.alibabacloud.com/v1beta1
kind: CronHorizontalPodAutoscaler
metadata: {name: till, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: till}
  excludeDates: ["* * * 24-26 12 *"]
  jobs:
    - {name: open, schedule: 0 0 7 * * 1-6, targetSize: 4}
    - {name: close, schedule: 0 0 19 * * *, targetSize: 1}
    - {name: sale, schedule: "@date 2027-11-11 09:00:00", targetSize: 20, runOnce: true}
