/** Another lesson or exercise opens at its top. To Streamlit it is the same page. */
document.querySelector('[data-testid="stMain"]')?.scrollTo(0, 0);
