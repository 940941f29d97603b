# OpenDrawer, then the rest of DrawerUtensilSort, by two TASC chains. The second takes over when
# the first ends itself, provided that the drawer is then as open as OpenDrawer asks.
name: drawer-utensil-sort
policy: learned:open-drawer@857a10d6 + learned:stow-utensils@e7f8f0f4
stages: [open, stow]
space:
  - {name: x, low: -0.7, high: 0.7, unit: m}
  - {name: y, low: 0.35, high: 0.95, unit: m}
  - {name: yaw, low: -0.7, high: 0.7, unit: rad}
setup:
  simulator: robocasa
  environment: DrawerUtensilSort
  fixture: drawer
  simplify: true
  stages:
    open:
      skill: learned:open-drawer
      instruction: Open the {side} drawer.
      horizon: 160
      until: {opened: 0.95}
      handoff: skill
    stow:
      skill: learned:stow-utensils
      horizon: 400
