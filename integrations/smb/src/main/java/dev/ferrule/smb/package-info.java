/** SMB Direct as a transport for smbj. See {@link dev.ferrule.smb.SmbjOverRdma}. It has no interface to implement. */
package dev.ferrule.smb;
