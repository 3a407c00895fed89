/* Stands in for JBIG-KIT in a wheel. Distributions link libtiff to that library, and a wheel that
 * carried it could be passed on only under the GPL. With this one, libtiff fails on a TIFF that is
 * compressed with JBIG, and quotes jbg_strerror(). */

enum { FAILED = 1 }; /* any status but 0 */

/* libtiff passes arguments that none of these needs, which every Linux ABI allows. */
#define FUNCTION(type, name, value)                                                                \
    type name(void);                                                                               \
    type name(void) {                                                                              \
        return value;                                                                              \
    }

FUNCTION(const char *, jbg_strerror, "Pixmill's wheel cannot read JBIG; install from the source")
FUNCTION(int, jbg_dec_in, FAILED)
FUNCTION(int, jbg_newlen, FAILED)
FUNCTION(int, jbg_dec_init, 0)
FUNCTION(int, jbg_dec_free, 0)

/* These are not reached: decoding has failed by then, and Pixmill writes no TIFF. */
FUNCTION(void *, jbg_dec_getimage, 0)
FUNCTION(unsigned long, jbg_dec_getsize, 0)
FUNCTION(int, jbg_enc_init, 0)
FUNCTION(int, jbg_enc_out, 0)
FUNCTION(int, jbg_enc_free, 0)
