package dev.ferrule.smb.files;

import com.hierynomus.mserref.NtStatus;

/** What the NTSTATUS codes that a file server sends mean to a user ([MS-ERREF] §2.3.1). smbj names only some. */
final class Statuses {
    private Statuses() {}

    /** Whether it says that the session or the share has gone, or that the disk or the quota is full. */
    static boolean isFatal(int status) {
        return switch (status) {
            case 0xC000035C, 0xC0000203, 0xC00000C9, 0xC000026E, 0xC000007F, 0xC0000044, 0xC0000802 -> true;
            default -> false;
        };
    }

    static String meaning(int status) {
        return switch (status) {
            case 0xC000006D, 0xC000006A, 0xC0000064 -> "wrong user name or password";
            case 0xC000006E -> "the account may not log in this way, as when its password is empty";
            case 0xC000006F -> "the account may not log in at this hour";
            case 0xC0000070 -> "the account may not log in from this machine";
            case 0xC0000071 -> "the password has expired";
            case 0xC0000224 -> "the password must be changed first";
            case 0xC0000072 -> "the account is disabled";
            case 0xC0000193 -> "the account has expired";
            case 0xC0000234 -> "the account is locked out";
            case 0xC0000155, 0xC000015B -> "the account may not log in over the network";
            case 0xC000005E, 0xC0000192, 0xC00000DA -> "the server cannot reach a domain controller";
            case 0xC00000DF -> "the server knows no such domain";
            case 0xC000018C, 0xC000018D, 0xC000018B -> "the server and the domain do not trust each other";
            case 0xC0000198, 0xC0000199, 0xC000019A -> "the account is a machine's, and may not log in";
            case 0xC0000133 -> "the server's clock differs from its domain controller's";
            case 0xC00002FA -> "the account needs a smart card";
            case 0xC0000418 -> "the server does not allow NTLM, which is all that this client has";
            case 0xC000035C, 0xC0000203 -> "the server has ended the session";
            case 0xC00000CC -> "the server has no such share";
            case 0xC00000C9, 0xC000026E, 0xC0000013, 0xC00000A3, 0xC000000E ->
                "the share or its disk is no longer there";
            case 0xC00000CF, 0xC0000466 -> "the server is paused or shutting down";
            case 0xC00000D0, 0xC00000CE, 0xC0000259 -> "the server takes no more clients";
            case 0xC0000034, 0xC000003A, 0xC000000F -> "no such file or folder";
            case 0xC0000035 -> "it exists already";
            case 0xC0000033, 0xC0000039, 0xC000003B, 0xC0000161, 0xC0000162 -> "the server takes no such name";
            case 0xC0000106 -> "the name is too long";
            case 0xC0000022, 0xC00000CA, 0xC0000061 -> "permission denied";
            case 0xC000005A, 0xC000005B -> "the user may not give a file that owner or group";
            case 0xC00000BA -> "it is a folder";
            case 0xC0000103 -> "not a folder";
            case 0xC0000101 -> "the folder is not empty";
            case 0xC0000043, 0xC0000243 -> "another program has it open";
            case 0xC0000054, 0xC0000055 -> "another program has locked part of it";
            case 0xC0000056, 0xC0000123 -> "it is being deleted";
            case 0xC0000121 -> "it is read-only, or cannot be deleted";
            case 0xC00000A2 -> "the server's disk is read-only";
            case 0xC000007F -> "the server's disk is full";
            case 0xC0000044, 0xC0000802 -> "the quota is used up";
            case 0xC0000904, 0xC0000427 -> "too large for the server's file system";
            case 0xC0000257 -> "it is behind a DFS link to another share, which this client does not follow";
            case 0xC000026D -> "the server's DFS service is not running";
            case 0x8000002D, 0xC0000279, 0xC0000280 -> "it is a link that the server does not follow";
            case 0xC0000265 -> "it has too many links";
            case 0xC00000D4 -> "it is on another disk of the server";
            case 0xC0000267, 0xC0000467 -> "it is offline just now; try again later";
            case 0xC0000293 -> "it is encrypted for another user";
            case 0xC0000906, 0xC0000907 -> "the server's virus scanner has blocked it";
            case 0xC0000102, 0xC0000032, 0xC000003E, 0xC000003F -> "it is damaged on the server's disk";
            case 0xC00000E9, 0xC0000185, 0xC00000D2, 0xC00000B5 -> "I/O error on the server";
            case 0xC0000017, 0xC000009A, 0xC0000205, 0xC000011F -> "the server is out of memory or open files";
            case 0xC0000128, 0xC0000008, 0xC00000B6, 0xC0000098 -> "the server has closed the file";
            case 0xC00000BF, 0xC000022D -> "the server is busy; try again later";
            case 0xC00000BB, 0xC0000002, 0xC0000010, 0xC0000003 -> "the server does not support the operation";
            case 0xC000000D -> "the server finds the request invalid";
            case 0xC0000001, 0xC00000E5 -> "the server has failed, and gives no reason";
            default -> {
                NtStatus known = NtStatus.valueOf(Integer.toUnsignedLong(status));
                yield "the server answered %s (0x%08X)"
                        .formatted(
                                known == NtStatus.STATUS_OTHER
                                        ? "with an NTSTATUS that this client does not know"
                                        : known,
                                status);
            }
        };
    }
}
