# A recording only: no live worker runs this controller. README.md describes it.
name: open-drawer-ik
policy: scripted-ik-recorded
stages: [open]
space:
  - {name: x, low: -0.7, high: 0.7, unit: m}
  - {name: y, low: 0.35, high: 0.95, unit: m}
  - {name: yaw, low: -0.7, high: 0.7, unit: rad}
