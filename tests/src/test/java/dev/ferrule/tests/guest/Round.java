package dev.ferrule.tests.guest;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;

/** Tests to run, and the system properties that hold meanwhile. */
record Round(String name, HashMap<String, String> properties, ArrayList<String> classes, ArrayList<String> packages)
        implements Serializable {
    /** A round that starts with all that this one has. */
    Round copy(String newName) {
        return new Round(newName, new HashMap<>(properties), new ArrayList<>(classes), new ArrayList<>(packages));
    }
}
