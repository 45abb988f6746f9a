"""Alibaba's CronHorizontalPodAutoscaler: a job sets a count, which stays until another job fires."""
