{apiVersion: v2, name: demo, version: 1.0.0}
