// Clang's own header includes this, which a toolkit without cuRAND lacks.
