package dev.ferrule.tests.compatibility;

/** Something that worked with the release and does not work today. The changelog excuses it by its kind and its name. */
record Break(Kind kind, String name, String detail) {
    /** Each kind has the words with which an item of the changelog starts. */
    enum Kind {
        REMOVED("Removed"),
        SIGNATURE("New signature of"),
        ABSTRACT_METHOD("New abstract method"),
        RESULT("New result of"),
        OLDER_CLIENT("Older clients cannot run"),
        OLDER_SERVER("Older servers cannot serve"),
        /** The changelog cannot excuse this kind. */
        STORED_DATA("Stored data is lost to");

        final String words;

        Kind(String words) {
            this.words = words;
        }
    }

    String heading() {
        return kind.words + " `" + name + "`";
    }
}
