"""Less detail to draw in a stand-in kitchen. Nothing that the physics reads is changed."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

# In metres. The gripper is a hand's breadth from the wrist camera.
_CELL, _GRIPPER_CELL = 0.022, 0.007


def coarsen(model: Any) -> None:
    """Call it before a render context is made, which copies the meshes."""
    quality = model.vis.quality
    quality.offsamples, quality.shadowsize = 0, 0
    quality.numquads, quality.numstacks, quality.numslices = 1, 2, 8
    model.mat_reflectance[:] = 0
    _drop_plain_textures(model)
    has_mesh = model.geom_type == mujoco.mjtGeom.mjGEOM_MESH
    is_solid = (model.geom_contype | model.geom_conaffinity) != 0
    for mesh in np.setdiff1d(model.geom_dataid[has_mesh], model.geom_dataid[has_mesh & is_solid]):
        cell = _GRIPPER_CELL if model.mesh(mesh).name.startswith("gripper") else _CELL
        first = model.mesh_faceadr[mesh]
        rows = slice(first, first + model.mesh_facenum[mesh])
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        faces = _merged(vertices, cell)[model.mesh_face[rows]]
        a, b, c = faces.T
        kept = np.flatnonzero((a != b) & (b != c) & (a != c))
        kept = kept[np.unique(_from_least(faces[kept]), True, axis=0)[1]]
        model.mesh_facenum[mesh] = len(kept)
        model.mesh_face[rows][: len(kept)] = faces[kept]
        for table in (model.mesh_facenormal, model.mesh_facetexcoord):
            table[rows][: len(kept)] = table[rows][kept]


def _drop_plain_textures(model: Any) -> None:
    """A colour is drawn in software much faster than a texture of that colour."""
    textures = model.mat_texid[:, mujoco.mjtTextureRole.mjTEXROLE_RGB]
    for texture in np.unique(textures[textures >= 0]):
        count, channels = model.tex_width[texture] * model.tex_height[texture], 3
        pixels = model.tex_data[model.tex_adr[texture] :][: count * channels].reshape(-1, channels)
        if (pixels == pixels[0]).all():
            model.mat_rgba[textures == texture, :3] *= pixels[0] / 255
            textures[textures == texture] = -1


def _merged(vertices: NDArray[np.float32], cell: float) -> NDArray[np.int64]:
    """For each vertex, the one that stands for its cell of a grid: the furthest from the middle."""
    cells = np.floor((vertices - vertices.min(axis=0)) / cell).astype(np.int64) @ [1, 2**20, 2**40]
    order = np.argsort(-np.linalg.norm(vertices, axis=1), kind="stable")
    names, firsts = np.unique(cells[order], return_index=True)
    return np.asarray(order[firsts][np.searchsorted(names, cells)])


def _from_least(faces: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each face from its lowest vertex on, so that repeats are equal and its two sides are not."""
    return np.take_along_axis(faces, (faces.argmin(axis=1)[:, None] + np.arange(3)) % 3, axis=1)
