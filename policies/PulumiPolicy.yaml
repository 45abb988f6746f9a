description: Stops a dangerous schedule before it is deployed.
runtime: python
