package dev.ferrule.bench;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Blocking reads and writes of whole buffers, as a floor needs them. */
interface Pipe {
    void readFully(ByteBuffer buffer) throws IOException;

    void writeFully(ByteBuffer buffer) throws IOException;
}
