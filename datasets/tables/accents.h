/* macOS writes an accent apart from its letter, and other systems write the two as one. */
#ifndef PX_DATASETS_TABLES_ACCENTS_H
#define PX_DATASETS_TABLES_ACCENTS_H

/* Joins them in place, as Unicode's NFC does, for European letters, kana and Hangul. */
void px_compose_accents(char *text);

#endif
