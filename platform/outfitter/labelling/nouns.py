"""What fashion's English calls things. A noun also stands for its plural, but a plural only for itself."""

# Nouns that say what an article is. `none` is what is not worn.
FIRM = {
    "top": """
        top, shirt, t shirt, tshirt, tee, teeshirt, blouse, sweater, jumper, pullover, cardigan, cardi, hoodie, hoody,
        sweatshirt, tank, tanktop, camisole, cami, tunic, henley, polo shirt, poloshirt, bodysuit, body suit, leotard,
        singlet, button up, button down, buttondown, sweater vest, knit vest, knitted vest, slipover, shrug, kurta,
        kurti, guernsey, croptop, quarter zip, half zip, 1 4 zip, 1 2 zip, topwear, upper body, twinset, twin set,
        boob tube, hooded sweat, rugby jersey, cycling jersey, football jersey
    """,
    "bottom": """
        trouser, pant, jean, shorts, skirt, miniskirt, skort, legging, jegging, tregging, jogger, sweatpant, trackpant,
        chino, slacks, culotte, bermudas, capris, palazzos, khakis, cargos, jorts, hotpants, kilt, breeches, jodhpurs,
        bottomwear, lower body, salwar, churidar, dhoti, sports tight, running tight, training tight, yoga tight,
        gym tight, workout tight, compression tight, cycling tight, bib tight, bib short, cutoffs, cut offs,
        jogging bottom, track bottom, tracksuit bottom, trackies, salopettes, knickerbockers, pantalon
    """,
    "outerwear": """
        jacket, coat, blazer, parka, anorak, raincoat, overcoat, topcoat, peacoat, trenchcoat, windbreaker, gilet,
        windcheater, waistcoat, cagoule, poncho, cape, cloak, shacket, coatigan, bodywarmer, body warmer, outerwear,
        outwear, blouson, mackintosh, sportcoat, puffer vest, down vest, padded vest, quilted vest, fleece vest,
        suit vest, utility vest, fur vest, insulated vest, outer vest, snowsuit, snow suit, pramsuit, pram suit,
        ski suit, rain shell, capelet, rainwear
    """,
    "dress": """
        dress, gown, sundress, shirtdress, minidress, maxidress, frock, jumpsuit, jump suit, playsuit, romper, dungaree,
        overall, shortall, coverall, boilersuit, boiler suit, catsuit, unitard, pinafore, saree, sari, abaya, lehenga,
        cheongsam, qipao, dirndl, tracksuit, track suit, sweatsuit, co ord, coord, romper suit, garment set, outfit set,
        clothing set, full body
    """,
    "shoes": """
        shoe, boot, bootie, bootee, sneaker, trainers, sandal, loafer, moccasin, espadrille, slipper, clog, mule, pump,
        brogue, heel, flats, oxfords, derbies, slides, sliders, wedges, stilettos, flip flop, flipflop, plimsoll,
        ballerinas, ballet flat, slingback, mary janes, wellies, wellingtons, galoshes, cleats, footwear, huarache,
        slip ons, high tops, hi tops, low tops, monk strap, monkstrap, chukka, creepers, pre walker, overshoe,
        pool slide, jandal, jutti
    """,
    "bag": """
        bag, handbag, backpack, back pack, rucksack, daypack, knapsack, tote, clutch, satchel, purse, crossbody,
        cross body, duffel, duffle, holdall, briefcase, weekender, bumbag, fanny pack, waist pack, hip pack, sling pack,
        pochette, wristlet, minaudiere, luggage, suitcase, carryall, schoolbag
    """,
    "accessory": """
        hat, cap, beanie, beret, fedora, trilby, snapback, visor, balaclava, bonnet, turban, fascinator, headwear,
        headband, head band, hairband, hair band, alice band, scrunchie, barrette, hair clip, hairclip, hair claw,
        hair tie, hair elastic, hair slide, hair pin, hairpin, hair grip, hair bow, hair accessory, hair string,
        hair decoration, tiara, veil, earmuff, ear muff, scarf, scarves, headscarf, shawl, stole, snood, bandana,
        bandanna, neckerchief, foulard, pashmina, muffler, hijab, dupatta, neck warmer, neck gaiter, glove, mitten,
        mitts, wrist warmer, arm warmer, belt, braces, suspenders, necktie, bow tie, bowtie, cravat, cummerbund,
        pocket square, handkerchief, cufflink, cuff link, tie clip, tie bar, tie pin, lapel pin, necklace, choker,
        pendant, locket, bracelet, bangle, anklet, earring, ear cuff, earcuff, huggies, ring, brooch, jewellery,
        jewelry, body chain, watch, wristwatch, smartwatch, watch strap, watch band, sunglasses, sunglass, glasses,
        eyeglasses, eyewear, sunnies, spectacles, goggles, wallet, billfold, cardholder, card holder, card case,
        coin purse, money clip, keyring, key ring, keychain, key chain, key fob, bag charm, bag strap, umbrella,
        wristband, sweatband, sleep mask, eye mask, bib
    """,
    "swimwear": """
        swimwear, swimsuit, swim suit, bathing suit, swimming costume, bikini, tankini, monokini, burkini, trikini,
        boardshort, board short, rash guard, rashguard, rash vest, rashie, wetsuit, sarong, pareo, beachwear, cover up,
        coverup, bathers, maillot
    """,
    "underwear": """
        underwear, lingerie, bra, bralette, bralet, brassiere, brief, panty, pantie, knicker, thong, g string, tanga,
        boxer, boxer short, boyshort, boy short, underpant, undies, undershirt, undergarment, innerwear, intimates,
        shapewear, girdle, jockstrap, long john, petticoat, underdress, underskirt, half slip, garter, garter belt,
        suspender belt, nipple cover, basque, sock, stocking, pantyhose, hosiery, hold ups, stay ups, knee highs,
        leg warmer, legwarmer, bikini brief, cotton bikini, pettipant, boot topper, boot liner, waist cincher
    """,
    "nightwear": """
        nightwear, sleepwear, pyjama, pajama, pj, jammies, nightdress, night dress, nightgown, night gown, nightie,
        nighty, nightshirt, night shirt, nightslip, night slip, night suit, sleepshirt, sleepsuit, sleep suit, negligee,
        peignoir, robe, bathrobe, dressing gown, housecoat, sleep sack, sleep bag
    """,
    "none": """
        gift card, giftcard, gift certificate, gift voucher, voucher, gift wrap, gift wrapping, gift bag, giftbox,
        donation, subscription, membership, warranty, insurance, shipping fee, shipping protection, download, ebook,
        book, notebook, magazine, poster, art print, postcard, greeting card, calendar, sticker, decal, pennant, album,
        vinyl record, dvd, mug, tumbler, bottle, waterbottle, flask, coaster, vase, candle, diffuser, incense, cushion,
        pillow, pillowcase, duvet, bedding, bed sheet, fitted sheet, towel, rug, mat, doormat, curtain, tablecloth,
        table runner, napkin, lamp, chair, sofa, table, furniture, decor, homeware, home accessory, home textile,
        kitchenware, tray, planter, ornament, hanger, rack, shelf, toy, doll, puzzle, stationery, pen, pencil case,
        perfume, parfum, eau de toilette, cologne, fragrance, aftershave, deodorant, soap, shampoo, conditioner, lotion,
        serum, moisturiser, moisturizer, cleanser, sunscreen, balm, pomade, toothbrush, toothpaste, razor, hand cream,
        face cream, body cream, eye cream, night cream, day cream, shaving cream, body wash, face wash, hand wash,
        body oil, face oil, hair oil, beard oil, body butter, body scrub, body mist, shower gel, lipstick, lip gloss,
        mascara, eyeliner, eyeshadow, concealer, nail polish, makeup, make up, cosmetic, skincare, skin care, haircare,
        hair care, toiletries, brush, detergent, cleaner, stain remover, spray, shoe care, shoe polish, shoe cream,
        shoe tree, shoe horn, shoehorn, shoelace, shoe lace, boot lace, insole, care kit, cleaning kit, repair kit,
        sewing kit, sewing pattern, knitting pattern, garment care, laundry bag, washing bag, garment bag, dust bag,
        sleeping bag, bean bag, tea bag, punching bag, jewellery box, jewelry box, watch box, phone case, iphone case,
        mobile case, ipad case, laptop sleeve, headphone, earphone, charger, speaker, yoga block, yoga brick,
        yoga strap, yoga kit, foam roller, jump rope, skipping rope, resistance band, dumbbell, kettlebell,
        fitness equipment, tent, dog wear, dog collar, leash, pet supplies, electronics
    """,
}

# Nouns that name several things, likeliest first, or that are often only a word in a name. A firm noun overrides them.
LOOSE = {
    "top": """
        polo, crew, crewneck, crew neck, turtleneck, turtle neck, roll neck, rollneck, mock neck, v neck, raglan, sweat,
        jersey, halter, peplum, popover, flannel, pull over, zip up, full zip, bolero, racerback, thermal, baselayer,
        base layer, breton, rugby, muscle, ringer, longsleeve, pique
    """,
    "top outerwear": "vest, knit, knitwear, fleece, overshirt, shell, hood",
    "top underwear": "body, bustier",
    "underwear top": "corset",
    "top dress": "smock",
    "top bottom": "crop",
    "bottom": """
        bottom, short, bermuda, capri, cargo, palazzo, flare, skinny, skinnies, bootcut, boot cut, boot leg, bootleg,
        wide leg, straight leg, denim, cords, corduroys, sweats, tutu, bloomers
    """,
    "bottom dress": "mini",
    "bottom underwear": "tight",
    "outerwear": """
        bomber, trench, puffer, mac, duster, biker, softshell, hardshell, windrunner, suit, tuxedo, tux, suiting,
        tailoring
    """,
    "outerwear dress nightwear": "kimono",
    "dress": "maxi, midi, shift, skater, sheath, bodycon, kaftan, caftan, costume, all in one, babygrow",
    "dress nightwear": "onesie",
    "shoes": """
        oxford, flat, slide, wedge, stiletto, trainer, runner, derby, ballerina, mary jane, slip on, lace up, high top,
        hi top, low top, platform, chelsea, wingtip, monk, moc, gladiator, peep toe, wellington, kicks, hiker
    """,
    "bag": "shopper, messenger, hobo, sling, saddlebag, baguette, carry on",
    "bag accessory": "pouch",
    "accessory": """
        tie, cuff, stud, hoop, chain, charm, collar, band, pin, badge, signet, shades, aviator, wayfarer, frames,
        trucker, panama, boater, bucket, mask, lanyard, apron, helmet, clip, bow, square, lariat, torque, beads
    """,
    "accessory bag none": "accessory",
    "swimwear": "swim, swimming, one piece",
    "swimwear underwear": "bandeau",
    "underwear": """
        hipster, brazilian, balconette, underwire, push up, shaper, fishnets, no show, footies, knee high, thigh high,
        hi cut
    """,
    "underwear bottom": "tights",
    "underwear swimwear": "trunk",
    "underwear dress nightwear": "slip, teddy",
    "nightwear": "sleep, loungewear",
    "nightwear underwear dress": "chemise, babydoll",
    "none": """
        ball, blanket, throw, quilt, bowl, plate, cup, jar, basket, box, case, kit, mirror, comb, journal, game, music,
        video, beauty, grooming, equipment, wax, polish, patch, magnet, flag, sample, service, fee, shipping, gift box
    """,
}

# Phrases that only seem to hold a noun.
NOT_NOUNS = """
    short sleeve, short sleeved, short length, short leg, cap sleeve, cap sleeved, cap toe, toe cap, tie dye, tie dyed,
    tie front, tie waist, tie neck, tie back, tie side, tie detail, front tie, side tie, waist tie, black tie,
    top handle, top stitch, top quality, zip top, roll top, flat top, top zip, paper bag, bag waist, o ring, d ring,
    ring spun, ring detail, belt loop, belt detail, shirt collar, shawl collar, shawl neck, shawl lapel, scarf print,
    scarf neck, handkerchief hem, bandana print, cape sleeve, bib front, bib detail, watch plaid, black watch,
    bottle green, flat front, flat knit, dress code, slim fit, muscle fit, polo ralph lauren, us polo, u s polo,
    tommy jeans, pepe jeans, armani jeans, klein jeans, versace jeans, nudie jeans, guess jeans, control top, top rated,
    top seller, top pick
"""

# A word that gives the noun after it, or the categories below it, another slot: {word: {from: to}}.
_SWIM = dict.fromkeys(("top", "bottom", "dress", "underwear"), "swimwear")
_NIGHT = dict.fromkeys(("top", "bottom", "dress"), "nightwear")
_UNDER = dict.fromkeys(("top", "bottom", "swimwear"), "underwear")
_PET = dict.fromkeys(("outerwear", "accessory"), "none")
QUALIFIERS = {
    **dict.fromkeys(("swim", "swimming", "swimwear", "bikini", "tankini", "bathing"), _SWIM),
    **dict.fromkeys(("pyjama", "pajama", "pj", "sleep", "sleepwear", "nightwear"), _NIGHT),
    **dict.fromkeys(("underwear", "lingerie", "shapewear", "intimates", "innerwear", "den", "denier"), _UNDER),
    **dict.fromkeys(("dog", "pet"), _PET),
}
