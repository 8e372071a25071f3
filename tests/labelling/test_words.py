import pytest

from outfitter.labelling import audiences, phrases

TITLES = {
    "top": """Slim Dress Shirt; Short Sleeve Tee; Tie-Dye Hoodie; Cap Sleeve Blouse with Belt; Ringer Tee in Cream;
        Shirt Oxford; Tommy Jeans - T-shirt - navy; Made in Paris Tee; Coffee Mug T-Shirt; Sweater Vest; Bra Top;
        Women's Tunic Tops for Leggings; Shirt & Tie; PIQUÉ POLO""",
    "bottom": """Boot Cut Jeans; 501 Boot Cut; Dress Pants; Cargo Short; Paper Bag Waist Trousers; Running Tights;
        Jeans Slim Dark Wash""",
    "outerwear": "Jean Jacket; Jacket Short; Shirt Jacket; Down Vest; Belted Trench; Top Coat",
    "dress": "Shirt Dress; Short Dress; T-Shirt Dress (Black); Ball Gown; Top and Shorts Set; Slip Dress",
    "shoes": "Dress Shoes; High-Top Sneakers; Cap Toe Oxfords; Sock Boot; Thong Sandals; Ballet Flats; Low Top",
    "bag": "Belt Bag; Top Handle Tote; Bucket Bag; Chain Clutch",
    "accessory": "Silk Tie; Bucket Hat; Dress Watch; Bag Charm; Hoop Earrings; Card Holder; Ring, Size 7",
    "swimwear": "Bikini Top; Bikini Bottoms; Swim Shorts; Swim Briefs; Swim Trunks; Bathing Suit; Board Shorts",
    "underwear": "Boxer Shorts; T-Shirt Bra; Boot Socks; Bikini Briefs; Garter Belt; 40 Denier Tights",
    "nightwear": "Pyjama Bottoms; Pajama Top and Pants Set; Dressing Gown; Sleep Shorts; Night Dress",
    "none": "Gift Card; Yoga Mat; Shoe Polish; Shoe & Boot Cleaner; Dog Coat; Water Bottle; Sleeping Bag; Coat Hanger",
    None: "Aurora; Short Sleeve; ; 黒; with",
}


def likeliest(reading):
    return max(reading, key=reading.get, default=None)


@pytest.mark.parametrize("slot", TITLES)
def test_a_title_is_read_by_its_head_noun(slot):
    titles = [title.strip() for title in TITLES[slot].split(";")]
    assert {title: likeliest(phrases.read_title(title)) for title in titles} == dict.fromkeys(titles, slot)


@pytest.mark.parametrize(
    ("cell", "slot"),
    [
        ("Default Category/Women/Tops/Jackets,Default Category/Collections/Eco Friendly", "outerwear"),
        ("Women > Swimwear > Tops", "swimwear"),
        ("Home > Women > Dresses > New in", "dress"),
        ("Apparel & Accessories > Handbags, Wallets & Cases > Handbags", "bag"),
        ("Apparel & Accessories > Clothing > Underwear & Socks", "underwear"),
        ("Clothing & Accessories", None),
        ("Sale, Clothing > Hoodies", "top"),
        ("Home Accessories", "none"),
        ("men's coats & jackets", "outerwear"),
    ],
)
def test_a_category_is_read_at_its_deepest_part_that_names_something(cell, slot):
    assert likeliest(phrases.read_categories(cell)) == slot


@pytest.mark.parametrize(
    ("description", "slot"),
    [
        ("Short, sleeveless dress in jersey with a tie belt.", "dress"),
        ("Made to last. These boots are resoled for free.", "shoes"),
        ("Jumper for a dog in a jacquard knit.", "none"),
        ("Hoodie for a dog lover.", "top"),
        ("Pair with jeans and boots.", None),
        ("Goes with the jeans you own.", None),
    ],
)
def test_a_description_counts_only_where_it_names_the_article_itself(description, slot):
    assert likeliest(phrases.read_description(description)) == slot


@pytest.mark.parametrize(
    ("text", "audience"),
    [
        ("Women\u2019s Boyfriend Jeans", "women"),
        ("MENS TEE", "men"),
        ("Ladies Baby Blue Cardigan", "women"),
        ("Women's Girl Gang Tee", "women"),
        ("Men's / Women's Socks", "unisex"),
        ("Unisex Baby Romper", "children"),
        ("Boys' Spider-Man Pyjamas", "children"),
        ("female;kids", "children"),
        ("Shop/Men/Tops", "men"),
        ("Baby Alpaca Scarf", None),
        ("Boy Shorts", None),
        ("Iron Man Tee", None),
        ("Garment-dyed Roman Sandal", None),
    ],
)
def test_an_audience_is_read_only_where_it_is_stated(text, audience):
    assert likeliest(audiences.read_audience(text)) == audience
