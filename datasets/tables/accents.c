#include "datasets/tables/accents.h"

#include "lib/core/base.h"

/* For each combining mark: letters, each followed by what the mark makes of it. */
static const struct {
    uint16_t mark;
    const uint16_t *pairs;
} compositions[] = {
    {0x300, u"AÀEÈIÌOÒUÙaàeèiìoòuùЕЀИЍеѐиѝ"},
    {0x301, u"AÁEÉIÍOÓUÚYÝaáeéiíoóuúyýCĆcćLĹlĺNŃnń"
            u"RŔrŕSŚsśZŹzźΑΆΕΈΗΉΙΊΟΌΥΎΩΏϊΐαάεέηήιί"
            u"ϋΰοόυύωώГЃКЌгѓкќ"},
    {0x302, u"AÂEÊIÎOÔUÛaâeêiîoôuûCĈcĉGĜgĝHĤhĥJĴjĵ"
            u"SŜsŝWŴwŵYŶyŷ"},
    {0x303, u"AÃNÑOÕaãnñoõIĨiĩUŨuũ"},
    {0x304, u"AĀaāEĒeēIĪiīOŌoōUŪuū"},
    {0x306, u"AĂaăEĔeĕGĞgğIĬiĭOŎoŏUŬuŭУЎИЙийуў"},
    {0x307, u"CĊcċEĖeėGĠgġIİZŻzż"},
    {0x308, u"AÄEËIÏOÖUÜaäeëiïoöuüyÿYŸΙΪΥΫιϊυϋЕЁІЇ"
            u"еёії"},
    {0x30a, u"AÅaåUŮuů"},
    {0x30b, u"OŐoőUŰuű"},
    {0x30c, u"CČcčDĎdďEĚeěLĽlľNŇnňRŘrřSŠsšTŤtťZŽzž"},
    {0x326, u"SȘsșTȚtț"},
    {0x327, u"CÇcçGĢgģKĶkķLĻlļNŅnņRŖrŗSŞsşTŢtţ"},
    {0x328, u"AĄaąEĘeęIĮiįUŲuų"},
    {0x3099, u"かがきぎくぐけげこごさざしじすずせぜそぞただちぢつづてでとどはばひびふぶ"
             u"へべほぼうゔゝゞカガキギクグケゲコゴサザシジスズセゼソゾタダチヂツヅテデ"
             u"トドハバヒビフブヘベホボウヴ"},
    {0x309a, u"はぱひぴふぷへぺほぽハパヒピフプヘペホポ"},
};

/* 0 if the two stay apart. */
static unsigned compose(unsigned letter, unsigned mark) {
    enum { LEAD = 0x1100, VOWEL = 0x1161, TAIL = 0x11a7, SYLLABLE = 0xac00 };
    enum { LEADS = 19, VOWELS = 21, TAILS = 28 };
    if (letter - LEAD < LEADS && mark - VOWEL < VOWELS)
        return SYLLABLE + ((letter - LEAD) * VOWELS + mark - VOWEL) * TAILS;
    if (letter - SYLLABLE < LEADS * VOWELS * TAILS && (letter - SYLLABLE) % TAILS == 0 &&
        mark - TAIL - 1 < TAILS - 1)
        return letter + mark - TAIL;
    for (size_t i = 0; i < PX_COUNT(compositions); i++)
        for (const uint16_t *pair = compositions[i].pairs; mark == compositions[i].mark && *pair;
             pair += 2)
            if (pair[0] == letter) return pair[1];
    return 0;
}

/* The length of the character at `at`. Anything that cannot compose goes byte by byte, as 0. */
static size_t decode(const uint8_t *at, unsigned *code) {
    *code = at[0] < 0x80 ? at[0] : 0;
    if (at[0] < 0xc2 || at[0] > 0xef || (at[1] & 0xc0) != 0x80) return 1;
    if (at[0] < 0xe0) {
        *code = (at[0] & 0x1fu) << 6 | (at[1] & 0x3fu);
        return 2;
    }
    if ((at[2] & 0xc0) != 0x80) return 1;
    *code = (at[0] & 0xfu) << 12 | (at[1] & 0x3fu) << 6 | (at[2] & 0x3fu);
    return 3;
}

void px_compose_accents(char *text) {
    uint8_t *kept = (uint8_t *)text, *last = kept;
    unsigned letter = 0;
    for (const uint8_t *at = kept; *at;) {
        unsigned code;
        const size_t size = decode(at, &code);
        const unsigned joined = code >= 0x300 ? compose(letter, code) : 0;
        if (joined) {
            kept = last;
            if (joined >= 0x800) *kept++ = (uint8_t)(0xe0 | joined >> 12);
            *kept++ = (uint8_t)(joined >= 0x800 ? 0x80 | (joined >> 6 & 0x3f) : 0xc0 | joined >> 6);
            *kept++ = (uint8_t)(0x80 | (joined & 0x3f));
        } else {
            last = memmove(kept, at, size);
            kept += size;
        }
        letter = joined ? joined : code;
        at += size;
    }
    *kept = 0;
}
