# RoboCasa365's DrawerUtensilSort, by the shipped camera policy.
name: camera-drawer-utensil-sort
policy: evis-camera@9ddf6242
stages: [open, stow]
space:
  - {name: x, low: -0.75, high: 0.75, unit: m}
  - {name: y, low: 0.18, high: 0.6, unit: m}
  - {name: yaw, low: -0.5, high: 0.5, unit: rad}
setup:
  environment: DrawerUtensilSort
  fixture: drawer
  simplify: true
  stages:
    open: {instruction: "Open the {side} drawer.", horizon: 200, until: {opened: 0.95}}
    stow: {horizon: 420}
