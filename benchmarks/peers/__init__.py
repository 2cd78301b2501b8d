"""Other cloth simulators on the drag scene. Each module has `run(scene) -> DragRun`."""
